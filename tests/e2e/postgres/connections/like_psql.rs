//! Tables of connection strings, each tried with both Loadline and `psql`.
//!
//! A case may begin with variables, as in `PGUSER=me | host=db`. `PGHOST` and `PGPORT` always name a
//! test server, so that no case can fall back on a default.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::postgres::{Postgres, SERVERS, connect, rows};
use crate::project::{stdout, until};

/// Tells the server, database, user and way of a session.
const SESSION: &str = "SELECT concat_ws(' ', current_setting('port'), current_database(), user, \
    CASE WHEN ssl THEN version WHEN inet_client_addr() IS NULL THEN 'socket' ELSE 'plain' END, \
    current_setting('search_path') = 'set', current_setting('application_name') = 'mine') AS session \
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

#[derive(Clone, Copy, Debug)]
enum Expected {
    /// Both reach the same session, whose description has this text.
    Reaches(&'static str),
    /// Both fail, and Loadline's error has this text.
    Fails(&'static str),
    /// Loadline refuses with this text, whatever `psql` does.
    Refused(&'static str),
}
use Expected::{Fails, Reaches, Refused};

const TLS: Expected = Reaches("TLSv1.3");

fn fill(p: &Postgres, text: &str) -> String {
    let folder = SERVERS["folder"].as_str().unwrap();
    [
        ("{pairs}", "host=127.0.0.1 port={port} dbname={db} password=hunter2"),
        ("{place}", "127.0.0.1:{port}/{db}"),
        ("{port}", &SERVERS["port"].to_string()),
        ("{standby}", &SERVERS["standby_port"].to_string()),
        ("{tls}", &SERVERS["tls_port"].to_string()),
        ("{db}", &p.database),
        ("{folder}", folder),
        ("{encoded_folder}", &folder.replace('/', "%2F")),
    ]
    .iter()
    .fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
}

/// Describes how the case went wrong, if it did.
fn mismatch(p: &Postgres, case: &str, expected: Expected) -> Option<String> {
    let (variables, string) = case.split_once(" | ").unwrap_or(("", case));
    let variables =
        fill(p, &format!("PGHOST={{folder}} PGPORT={{port}} PGSYSCONFDIR=etc {variables}"));
    let string = fill(p, string);
    let run = |command: &mut Command| {
        command.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    };
    let mut psql = Command::new(SERVERS["psql"].as_str().unwrap());
    psql.env_clear().env("HOME", p.path("")).current_dir(p.path(""));
    // Without these, libpq looks in the real home folder, and may ask Kerberos.
    psql.env("PGPASSFILE", ".pgpass").env("PGGSSENCMODE", "disable");
    let theirs = run(psql.args(["-XAtw", "-c", SESSION, &string]));

    let params = serde_json::json!({"url": string, "query": SESSION, "max_retries": 0});
    p.pipeline(&format!(
        r#"SOURCE s TYPE POSTGRES PARAMS {params}; LOAD t FROM s;
           EXPORT SELECT * FROM t TO "session.csv" TYPE CSV OPTIONS {{"header": false}};"#
    ));
    let ours = run(&mut p.command(&["pipeline", "run", "p.sf", "--db", ":memory:"]))
        .map(|_| fs::read_to_string(p.path("session.csv")).unwrap().trim().to_owned());

    let is_right = match (expected, &ours, &theirs) {
        (Reaches(text), Ok(ours), Ok(theirs)) => ours == theirs && ours.contains(&fill(p, text)),
        (Fails(text), Err(error), Err(_)) | (Refused(text), Err(error), _) => {
            error.lines().any(|line| !line.starts_with("  | ") && line.contains(text))
        }
        _ => false,
    };
    (!is_right).then(|| format!("{case:?}: {expected:?}\n  ours: {ours:?}\n  psql: {theirs:?}"))
}

#[track_caller]
fn check(p: &Postgres, cases: &[(&str, Expected)]) {
    let wrong: Vec<_> =
        cases.iter().filter_map(|(case, expected)| mismatch(p, case, *expected)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The server takes `plain_only` only without TLS, so a `require` that is dropped would connect.
#[test]
fn no_spelling_of_sslmode_require_connects_in_plain_text() {
    let p = Postgres::with("");
    p.write(".pg_service.conf", "[strict]\nsslmode=require\n");
    let rejected = Fails("pg_hba.conf");
    check(
        &p,
        &[
            ("{pairs} user=plain_only", Reaches("plain")),
            ("{pairs} user=reader sslmode = require", TLS),
            ("{pairs} user=plain_only sslmode = require", rejected),
            ("{pairs} user=plain_only\nsslmode=require", rejected),
            ("{pairs} user='plain_only'sslmode=\t're\\quire'", rejected),
            ("{pairs} user=plain_only sslmode=disable sslmode= require", rejected),
            ("{pairs} user=plain_only application_name=a://b sslmode=require", rejected),
            (
                "{pairs} user=plain_only sslmode=require application_name='a sslmode=disable '",
                rejected,
            ),
            ("{pairs} user=plain_only requiressl=1", rejected),
            ("PGREQUIRESSL=1 | {pairs} user=plain_only", rejected),
            ("PGSERVICE=strict PGSSLMODE=disable | {pairs} user=plain_only", rejected),
            (
                "postgres://plain_only:hunter2@{place}?sslmode=require&application_name=a@b",
                rejected,
            ),
            (
                "postgres://plain_only:hunter2@{place}?sslmode=require&application_name=a?b",
                rejected,
            ),
            ("postgres://plain_only:hunter2@{place}?ssl%6Dode=requir%65", rejected),
            ("postgres://plain_only:hunter2@{place}?ssl=true", rejected),
            (
                "postgres://plain_only:hunter2@{place}?application_name=a;sslmode=require",
                Fails("`sslmode`"),
            ),
            ("{pairs} user=plain_only application_name= sslmode=require", Refused("`sslmode`")),
            ("{pairs} user=plain_only sslmod=require", Fails("`sslmod`")),
        ],
    );
}

#[test]
fn the_string_the_service_and_the_variables_are_layered_as_by_libpq() {
    let p = Postgres::with("");
    let services = "[other]\nuser=nobody\n\n[shop]\n# A note.\n host=127.0.0.1\nport={port}\n\
                    dbname={db}\nuser=reader\nuser=nobody\npassword=hunter2\n[typo]\nsslmod=require";
    p.write(".pg_service.conf", fill(&p, services));
    p.write("etc/pg_service.conf", "[shared]\nuser=tls_only\ndbname=postgres\n");
    check(
        &p,
        &[
            (
                "PGPORT={standby} | postgres://postgres@{encoded_folder}",
                Reaches("{standby} postgres"),
            ),
            ("postgres://postgres@{encoded_folder}?port={standby}", Reaches("{standby} postgres")),
            ("postgres://postgres@127.0.0.1:{port}?port={standby}", Reaches("{standby} postgres")),
            (
                "postgres://x@127.0.0.1:{port}/x?host={folder}&user=reader&dbname={db}",
                Reaches("socket"),
            ),
            ("postgresql://reader:hunter%32@{place}?", TLS),
            ("hostaddr=127.0.0.1 user=postgres", TLS),
            ("PGHOSTADDR=127.0.0.1 | user=postgres", TLS),
            ("PGDATABASE={db} | user=postgres dbname=''", Reaches("postgres postgres")),
            ("PGSERVICE=shop PGUSER=postgres | postgres://", Reaches("{db} reader TLS")),
            ("PGSERVICE=other | service=shop user=tls_only", Reaches("{db} tls_only TLS")),
            ("service=shared", Reaches("postgres tls_only socket")),
            ("PGSERVICEFILE=etc/pg_service.conf | service=shop", Fails("`service`")),
            ("PGSERVICE=none | user=postgres", Fails("PGSERVICE")),
            ("service=typo user=postgres", Fails("line 13")),
            ("host=127.0.0.1,127.0.0.1 user=postgres", Refused("`host`")),
            ("host=127.0.0.1 port={port},{standby} user=postgres", Fails("`port`")),
        ],
    );
}

#[test]
fn each_option_is_honoured_or_harmless_or_refused_by_name() {
    let p = Postgres::with("");
    check(
        &p,
        &[
            ("{pairs} user=reader channel_binding=require", TLS),
            (
                "{pairs} user=reader channel_binding=require sslmode=disable",
                Fails("`channel_binding`"),
            ),
            ("PGCHANNELBINDING=require | {pairs} user=postgres", Fails("`channel_binding`")),
            ("user=postgres target_session_attrs=read-write", Reaches("{port}")),
            ("user=postgres target_session_attrs=prefer-standby", Reaches("{port}")),
            ("user=postgres target_session_attrs=read-only", Fails("`target_session_attrs`")),
            ("user=postgres port={standby} target_session_attrs=standby", Reaches("{standby}")),
            (
                "user=postgres port={standby} target_session_attrs=primary",
                Fails("`target_session_attrs`"),
            ),
            (
                "user=postgres port={standby} target_session_attrs=read-write",
                Fails("`target_session_attrs`"),
            ),
            (
                "user=postgres options='-c search_path=set' application_name=mine",
                Reaches("socket t t"),
            ),
            ("{pairs} user=reader ssl_max_protocol_version=TLSv1.2", Reaches("TLSv1.2")),
            ("{pairs} user=reader gssencmode=disable client_encoding=utf8 keepalives_count=3", TLS),
            (
                "{pairs} user=reader keepalives=1 keepalives_idle=5 keepalives_interval=2 \
                 tcp_user_timeout=9000 connect_timeout=-1 sslcompression=0 sslsni=0 krbsrvname=x \
                 sslpassword=x ssl_min_protocol_version=TLSv1.3 replication=false requirepeer=x",
                TLS,
            ),
            (
                "{pairs} user=by_certificate sslcert={folder}/client.crt sslkey={folder}/client.key",
                Reaches("by_certificate TLS"),
            ),
            ("{pairs} user=reader sslmode=require sslcert={folder}/client.crt", Fails("`sslkey`")),
            (
                "{pairs} user=reader sslmode=disable sslrootcert={folder}/openssl.cnf",
                Reaches("plain"),
            ),
            ("{pairs} user=reader keepalives_count=few", Fails("`keepalives_count`")),
            ("{pairs} user=reader gssencmode=require", Fails("`gssencmode`")),
            ("user=postgres requirepeer=nobody", Fails("`requirepeer`")),
            ("user=postgres replication=database", Refused("`replication`")),
            ("PGREQUIREAUTH=scram-sha-256 | user=postgres", Refused("`require_auth`")),
        ],
    );
}

#[test]
fn the_password_file_may_name_a_socket_folder() {
    let p = Postgres::with("");
    p.write(".pgpass", fill(&p, "localhost:*:*:*:wrong\n{folder}:{port}:*:by_socket:hunter2\n"));
    fs::set_permissions(p.path(".pgpass"), Permissions::from_mode(0o600)).unwrap();
    check(&p, &[("user=by_socket dbname={db}", Reaches("by_socket socket"))]);
}

#[test]
fn certificates_are_verified_as_by_libpq() {
    let p = Postgres::with("");
    let folder = SERVERS["folder"].as_str().unwrap();
    let joined = |names: &str, ending: &str| -> String {
        let read = |name| fs::read_to_string(format!("{folder}/{name}.{ending}")).unwrap();
        names.split_whitespace().map(read).collect()
    };
    let mut admin = connect("tls_port", "postgres");
    let unknown = Fails("UnknownIssuer");
    let revoked = Fails("Revoked");
    let mut wrong = Vec::new();
    // What the server sends, the roots, the revocation lists, and the host.
    for (sent, roots, lists, host, expected) in [
        ("server", "other root", "", "localhost", TLS),
        ("server", "root", "root", "localhost", TLS),
        ("server", "root", "root_revokes", "localhost", revoked),
        ("server", "root", "middle", "localhost", Fails("`sslcrl`")),
        ("self_signed", "self_signed", "", "localhost", TLS),
        ("self_signed", "root", "", "localhost", unknown),
        ("addressed", "root", "root", "127.0.0.1", TLS),
        ("addressed", "root", "", "localhost", TLS),
        ("addressed", "root", "root_revokes", "127.0.0.1", revoked),
        ("for_clients", "root", "", "localhost", Fails("certificate")),
        ("under_old_root", "old_root", "", "localhost", TLS),
        ("under_middle", "root middle", "", "localhost", TLS),
        ("under_middle", "other", "", "localhost", unknown),
        ("under_middle middle", "root", "", "localhost", TLS),
        ("under_middle middle root", "other", "", "localhost", unknown),
        ("under_middle middle", "root", "root middle", "localhost", TLS),
        ("under_middle", "root middle", "root_revokes middle", "localhost", revoked),
        ("named_under_middle", "middle root", "", "localhost", TLS),
        ("named_under_middle middle", "root", "", "127.0.0.1", Fails("NotValidForName")),
        ("named_under_middle", "middle root", "root_revokes middle", "localhost", revoked),
        ("authority_under_middle", "root middle", "", "localhost", TLS),
        ("under_too_deep too_deep middle", "root", "", "localhost", Fails("certificate")),
        ("under_no_authority no_authority", "root", "", "localhost", unknown),
    ] {
        let file = format!("{folder}/{}.chain", sent.replace(' ', "-"));
        fs::write(&file, joined(sent, "crt")).unwrap();
        admin.batch_execute(&format!("ALTER SYSTEM SET ssl_cert_file = '{file}'")).unwrap();
        admin.batch_execute("SELECT pg_reload_conf()").unwrap();
        until(|| rows(&mut connect("tls_port", "postgres"), "SHOW ssl_cert_file") == file);
        p.write("roots.crt", joined(roots, "crt")).write("lists.crl", joined(lists, "crl"));
        let case = format!(
            "host={host} hostaddr=127.0.0.1 port={{tls}} user=postgres sslmode=verify-full \
             sslrootcert=roots.crt{}",
            if lists.is_empty() { "" } else { " sslcrl=lists.crl" }
        );
        wrong.extend(mismatch(&p, &case, expected).map(|how| format!("{sent}; {roots}; {how}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_revocation_list_may_come_from_a_folder() {
    let p = Postgres::with("");
    for list in ["root", "root_revokes"] {
        let content = fs::read(fill(&p, &format!("{{folder}}/{list}.crl"))).unwrap();
        p.write(&format!("{list}/list.crl"), content);
        stdout(&Command::new("openssl").arg("rehash").arg(p.path(list)).output().unwrap());
    }
    let case = |options: &str| {
        format!("{{pairs}} user=reader sslmode=verify-ca sslrootcert={{folder}}/root.crt {options}")
    };
    check(
        &p,
        &[
            (&case("sslcrldir=root"), TLS),
            (&case("sslcrldir=root_revokes"), Fails("Revoked")),
            (&case("sslcrl=missing.crl"), Refused("`sslcrl`")),
        ],
    );
}
