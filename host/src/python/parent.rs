//! The Python program that has started this process, and the two pipes between them.
//!
//! Each message is one line of JSON, with one field that names it. The pipes are not stdin and stdout,
//! on which a plugin may print. This is no public protocol: the package and its binary are of one version.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use clap::Args;
use loadline_api::model::{Cancellation, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const CANCELLATION_POLL: Duration = Duration::from_millis(50);

static PARENT: OnceLock<Parent> = OnceLock::new();

/// Each is a path such as `/dev/fd/5`.
#[derive(Args)]
pub(crate) struct Pipes {
    input: PathBuf,
    output: PathBuf,
}

/// The parent's first message.
#[derive(Deserialize)]
pub(crate) struct Greeting {
    /// The command line. It may hold a password, which other users could see among a process's own.
    pub(crate) arguments: Vec<String>,
    /// Set if the parent has a cluster to run tasks on.
    pub(crate) cluster: Option<ClusterSize>,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct ClusterSize {
    pub(crate) slots: u64,
    pub(crate) task_bytes: Option<u64>,
}

pub(crate) struct Parent {
    pub(crate) greeting: Greeting,
    output: Mutex<File>,
    replies: Mutex<Receiver<String>>,
}

impl Pipes {
    pub(crate) fn open(&self) -> Result<(BufReader<File>, File)> {
        let input = File::open(&self.input).map_err(Error::internal)?;
        let output = File::options().write(true).open(&self.output).map_err(Error::internal)?;
        Ok((BufReader::new(input), output))
    }
}

impl Parent {
    /// `stop` is called when the parent has gone.
    pub(crate) fn meet(pipes: &Pipes, stop: fn()) -> Result<&'static Self> {
        let (input, output) = pipes.open()?;
        let mut lines = input.lines().map_while(Result::ok);
        let greeting = parse(&lines.next().unwrap_or_default())?;
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let _ = lines.try_for_each(|line| sender.send(line));
            stop();
        });
        let (output, replies) = (Mutex::new(output), Mutex::new(replies));
        Ok(PARENT.get_or_init(|| Self { greeting, output, replies }))
    }

    /// `None` unless Python has started this process.
    pub(crate) fn get() -> Option<&'static Self> {
        PARENT.get()
    }

    /// Sends a message that has no reply. If the parent has gone, the process is about to stop.
    pub(crate) fn tell(&self, name: &str, body: &impl Serialize) {
        let line = format!("{}\n", serde_json::json!({name: body}));
        let _ =
            self.output.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
    }

    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        name: &str,
        body: &impl Serialize,
        cancellation: &Cancellation,
    ) -> Result<T> {
        let replies = self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        // A reply to a question that was given up on must not pass for a later one's.
        cancellation.check()?;
        self.tell(name, body);
        loop {
            match replies.recv_timeout(CANCELLATION_POLL) {
                Ok(line) => return parse::<Result<T>>(&line)?,
                Err(RecvTimeoutError::Timeout) => cancellation.check()?,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::cancelled()),
            }
        }
    }
}

/// The parser's own message could quote a secret.
fn parse<T: DeserializeOwned>(line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|_| Error::internal("Python's message cannot be read"))
}
