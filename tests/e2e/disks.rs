//! Disks that are full, read-only or coarse in their times. Most are mounted in a namespace of the test's own.

use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use crate::files::folder;
use crate::project::{Project, RUN, assert_says, repository, stdout};

const INSIDE: &str = "LOADLINE_TEST_HAS_OWN_MOUNTS";
const NO_SPACE: &str = "No space left";

/// Runs the calling test again, in a process that may mount.
fn with_own_mounts(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(env::current_exe().unwrap());
    let output = again
        .args(["--exact", thread::current().name().unwrap()])
        .env(INSIDE, "")
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&output.stdout), &["ok. 1 passed"]);
}

/// A small file system at a folder of a project.
struct Disk<'a>(&'a Project, &'a str);

impl<'a> Disk<'a> {
    fn at(p: &'a Project, folder: &'a str) -> Self {
        fs::create_dir(p.path(folder)).unwrap();
        let disk = Self(p, folder);
        disk.mount("size=32m");
        disk
    }

    fn mount(&self, options: &str) {
        let mut mount = Command::new("mount");
        stdout(
            &mount
                .args(["-t", "tmpfs", "-o", options, "tmpfs"])
                .arg(self.0.path(self.1))
                .output()
                .unwrap(),
        );
    }

    /// Gives what `test` does while only this many bytes are free.
    fn with_room<T>(&self, bytes: u64, test: impl FnOnce() -> T) -> T {
        let ballast = self.0.path(self.1).join("ballast");
        fs::write(&ballast, vec![0; 33 << 20]).unwrap_err();
        let file = fs::File::options().write(true).open(&ballast).unwrap();
        file.set_len(file.metadata().unwrap().len() - bytes).unwrap();
        let result = test();
        fs::remove_file(ballast).unwrap();
        result
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(self.0.path(self.1)).status();
    }
}

fn rows(ids: std::ops::Range<u64>) -> String {
    ids.map(|id| format!("{id},x{:x}\n", id.wrapping_mul(0x9E37_79B9_7F4A_7C15))).collect()
}

const BY_ID: &str = r#""cursor_field": "id""#;
const ON_DISK: &str = "engines: {duckdb: {path: disk/a.duckdb}}";

#[test]
fn a_full_disk_under_the_database_loses_nothing() {
    with_own_mounts(|| {
        let p = Project::new();
        let disk = Disk::at(&p, "disk");
        p.write("profiles/dev.yml", ON_DISK).incremental(BY_ID).csv("id,v\n0,x\n");
        assert_says(&disk.with_room(0, || p.fails(RUN)), &[NO_SPACE, "free some space"]);
        p.run();
        // A few rows go to the log, and many straight to the file.
        for (ids, room) in [(1..10, 0), (10..20_000, 100_000), (20_000..300_000, 1_000_000)] {
            let (before, after) = (ids.start, ids.end);
            p.add(&rows(ids));
            assert_says(&disk.with_room(room, || p.fails(RUN)), &[NO_SPACE, "free some space"]);
            assert_eq!(p.column("count(*)"), before.to_string());
            p.run();
            assert_eq!(p.column("count(*), count(DISTINCT id)"), format!("{after},{after}"));
        }
    });
}

#[test]
fn a_disk_that_fills_after_the_commit_keeps_the_rows() {
    with_own_mounts(|| {
        let p = Project::new();
        let disk = Disk::at(&p, "disk");
        p.write("profiles/dev.yml", ON_DISK).incremental(BY_ID).csv("id,v\n0,x\n").run();
        // There is room for the log, but not to merge it into the file on closing.
        assert_eq!(disk.with_room(65_536, || p.add("1,y\n").run()).counts(), [2, 1, 0]);
        assert!(p.path("disk/a.duckdb.wal").exists());
        assert_eq!(p.run().counts(), [1, 0, 0]);
        assert_eq!(p.table(), "0,x | 1,y");
    });
}

#[test]
fn a_full_disk_under_the_state_only_warns() {
    with_own_mounts(|| {
        for state in ["sqlite:disk/state", "duckdb:disk/state"] {
            let p = Project::with_state(state);
            let disk = Disk::at(&p, "disk");
            p.incremental(BY_ID).csv("id\n1\n").run();
            let output = disk.with_room(0, || p.add("2\n").command(RUN).output().unwrap());
            assert_says(&stdout(&output), &["1 inserted"]);
            assert_says(&String::from_utf8_lossy(&output.stderr), &["the rows are committed"]);
            assert_eq!(p.add("3\n").run().counts(), [2, 1, 0]);
            assert_eq!(p.table(), "1 | 2 | 3");
        }
    });
}

#[test]
fn a_full_spill_folder_loses_nothing() {
    with_own_mounts(|| {
        let p = Project::new();
        p.parquet("in/1.parquet", "SELECT 0::BIGINT AS id, 'x' AS v");
        p.pipeline(r#"SOURCE s TYPE PARQUET PARAMS {"path": "in", "sync_mode": "incremental"}; LOAD t FROM s;"#).run();
        p.parquet(
            "in/2.parquet",
            "SELECT range AS id, repeat(md5(range::TEXT), 8) AS v FROM range(1, 600000)",
        );
        let disk = Disk::at(&p, "loadline.duckdb.tmp");
        let error = disk.with_room(0, || p.fails(&[RUN, &["--memory-limit=100MB"]].concat()));
        assert_says(&error, &["free some space", "spills"]);
        drop(disk);
        assert_eq!(p.run_with(&["--memory-limit=100MB"]).counts(), [599_999, 599_999, 0]);
    });
}

#[test]
fn a_read_only_folder_is_named_and_can_still_be_looked_at() {
    with_own_mounts(|| {
        let p = Project::new();
        let disk = Disk::at(&p, "disk");
        p.write("profiles/dev.yml", ON_DISK).incremental(BY_ID).csv("id\n1\n").run();
        disk.mount("remount,ro");
        p.add("2\n").ok(&[RUN, &["--dry-run"]].concat());
        for (flags, named) in [
            (&[][..], "disk/a.duckdb"),
            (&["--db=disk/b.duckdb"], "disk/b.duckdb"),
            (&["--db=b.duckdb", "--state=sqlite:disk/state"], "disk/state"),
        ] {
            assert_says(&p.fails(&[RUN, flags].concat()), &[named]);
        }
        disk.mount("remount,rw");
        assert_eq!(p.run().counts(), [2, 1, 0]);
    });
}

#[test]
fn a_file_that_is_rewritten_within_the_second_of_its_read_is_loaded() {
    let p = Project::new();
    let (source, library) = (repository().join("tests/data/whole_seconds.c"), p.path("times.so"));
    let mut compiler = Command::new("cc");
    stdout(&compiler.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).output().unwrap());
    let run = || stdout(&p.command(RUN).env("LD_PRELOAD", &library).output().unwrap());
    folder(&p, "csv", r#""primary_key": "id""#);

    // Starting with a new second leaves the most of it for the run and the second write.
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_nanos();
    thread::sleep(Duration::from_millis(1020) - Duration::from_nanos(elapsed.into()));
    for value in ["a", "b"] {
        p.write("in/a.csv", format!("id,v\n1,{value}\n"));
        run();
    }
    assert_eq!(p.table(), "1,b");
    assert_says(&p.rows("SELECT version FROM _loadline.ledger"), &[".0-"]);
}
