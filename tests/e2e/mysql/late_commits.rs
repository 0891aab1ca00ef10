//! Rows that commit after a run has set the watermark above them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::{alone_on_both, by, on_both};
use crate::project::{INCREMENTAL, until};

const TABLE: &str = "CREATE TABLE src (id INT AUTO_INCREMENT PRIMARY KEY, v INT, \
    at TIMESTAMP(6) NOT NULL DEFAULT NOW(6) ON UPDATE NOW(6), KEY (at)); INSERT INTO src (v) VALUES (0), (0)";
const INSERT: &str = "INSERT INTO src (v) VALUES (0)";

#[test]
fn a_transaction_that_is_open_over_two_runs_loses_no_row() {
    alone_on_both(TABLE, |p| {
        p.source(&format!("{INCREMENTAL}, 'cursor_field': 'id'")).run();
        let mut slow = p.session(&format!("BEGIN; {INSERT}"));
        for _ in 0..2 {
            p.sql(INSERT);
            p.run().warns(&["a transaction is still open (connection"]);
        }
        slow.sql("COMMIT");
        assert_eq!(p.run().without_warnings().counts()[1], 1);
        assert_eq!((p.run().counts(), p.column("id").as_str()), ([1, 0, 0], "1 | 2 | 3 | 4 | 5"));
    });
}

#[test]
fn a_statement_that_has_no_transaction_yet_loses_no_row() {
    alone_on_both(TABLE, |p| {
        p.source(&by("at")).run();
        p.sql("CREATE TABLE gate (v INT); INSERT INTO gate VALUES (7)");
        let (mut gate, mut slow) = (p.session("LOCK TABLES gate WRITE"), p.session("BEGIN"));
        let waiting = thread::spawn(move || {
            slow.sql("INSERT INTO src (v) SELECT v FROM gate");
            slow
        });
        until(|| p.sql("SHOW PROCESSLIST").contains("metadata lock"));
        p.sql(INSERT);
        p.run();
        gate.sql("UNLOCK TABLES");
        let mut slow = waiting.join().unwrap();
        p.run().warns(&["still open"]);
        slow.sql("COMMIT");
        p.run();
        assert_eq!(p.column("v"), "0 | 0 | 0 | 7");
    });
}

#[test]
fn a_prepared_transaction_that_its_client_has_left_loses_no_row() {
    alone_on_both(TABLE, |p| {
        p.source(&by("id")).run();
        let slow = p.session(&format!("XA START 'x'; {INSERT}; XA END 'x'; XA PREPARE 'x'"));
        p.sql(INSERT);
        p.run();
        let id = slow.conn.id();
        drop(slow);
        until(|| {
            p.sql(&format!("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {id}"))
                .is_empty()
        });
        let load = p.run();
        p.sql("XA COMMIT 'x'");
        load.warns(&["a prepared XA transaction"]);
        p.run();
        assert_eq!(p.column("id"), "1 | 2 | 3 | 4");
    });
}

#[test]
fn concurrent_writers_lose_no_row() {
    alone_on_both(TABLE, |p| {
        let is_done = &AtomicBool::new(false);
        p.source(&by("at")).run();
        thread::scope(|scope| {
            for seed in 0..4 {
                let (mut session, mut random) = (p.session(""), fastrand::Rng::with_seed(seed));
                scope.spawn(move || {
                    while !is_done.load(Ordering::Relaxed) {
                        let id = session.sql(&format!("BEGIN; {INSERT}; SELECT LAST_INSERT_ID()"));
                        thread::sleep(Duration::from_millis(random.u64(..10_u64.pow(seed as u32))));
                        session.sql(&format!(
                            "COMMIT; UPDATE src SET v = v + 1 WHERE id = {id} AND id % 2"
                        ));
                    }
                });
            }
            let runs =
                [(); 6].map(|()| p.command(crate::project::RUN).output().unwrap().status.success());
            is_done.store(true, Ordering::Relaxed);
            assert_eq!(runs, [true; 6]);
        });
        let last = p.run().counts()[0];
        let totals = p.sql("SELECT count(*), sum(id), sum(v) FROM src");
        assert_eq!(p.column("count(*), sum(id), sum(v)"), totals);
        // The safe value has moved, although some transaction was always open.
        assert!(last < totals.split(',').next().unwrap().parse().unwrap());
    });
}

#[test]
fn without_the_right_to_see_transactions_it_names_lookback() {
    on_both(TABLE, |p| {
        p.source_as("reader", &by("id")).run().warns(&["PROCESS", "`lookback`"]);
        p.source_as("reader", &format!("{}, 'lookback': 1", by("id"))).run().without_warnings();
    });
}
