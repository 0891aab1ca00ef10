//! Reads a split in a process of its own, for `plugin check`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use loadline_api::Plugin;
use loadline_api::arrow_array::RecordBatch;
use loadline_api::arrow_schema::{Schema, SchemaRef};
use loadline_api::model::{Error, Json, Params, Result, Split};
use loadline_conformance::SplitRows;
use serde::{Deserialize, Serialize};

/// Has the plan's schema at first, and afterwards the rows too.
const ROWS: &str = "rows.arrows";
const OUTCOME: &str = "outcome.json";

/// It goes by stdin, since the parameters may hold a secret.
#[derive(Serialize, Deserialize)]
struct Request {
    library: PathBuf,
    params: Params,
    split: Split,
    folder: PathBuf,
}

/// A report that is `null` differs from none, so there is a list of one or none.
type Outcome = Result<Vec<Json>>;

pub(super) fn ask(
    library: &Path,
    params: &Params,
    split: &Split,
    schema: SchemaRef,
) -> Result<SplitRows> {
    let folder = tempfile::tempdir().map_err(Error::internal)?;
    write_rows(folder.path(), &schema, &[])?;
    let (library, params, split) = (library.to_owned(), params.clone(), split.clone());
    let request = Request { library, params, split, folder: folder.path().to_owned() };
    let run = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["plugin", "read-split"]).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut child = command.spawn()?;
        child
            .stdin
            .take()
            .map_or(Ok(()), |mut stdin| stdin.write_all(&serde_json::to_vec(&request)?))?;
        child.wait()?;
        Ok::<Outcome, io::Error>(serde_json::from_slice(&fs::read(folder.path().join(OUTCOME))?)?)
    };
    let mut rows = SplitRows::default();
    rows.report =
        run().map_err(|_| Error::internal("the process that read a split has died"))??.pop();
    rows.batches = open_rows(folder.path())?.collect::<Result<_, _>>()?;
    Ok(rows)
}

pub(super) fn answer() -> Result<()> {
    let Request { library, params, split, folder } = serde_json::from_reader(io::stdin())
        .map_err(|_| Error::internal("this is for `plugin check`"))?;
    let read = || -> Outcome {
        let (plugin, schema) = (Plugin::open(&library)?, open_rows(&folder)?.schema());
        let rows = SplitRows::read(plugin.connector.as_ref(), &params, &split, schema.clone())?;
        write_rows(&folder, &schema, &rows.batches).map(|()| Vec::from_iter(rows.report))
    };
    let outcome = serde_json::to_vec(&read()).map_err(Error::internal)?;
    fs::write(folder.join(OUTCOME), outcome).map_err(Error::internal)
}

fn write_rows(folder: &Path, schema: &Schema, batches: &[RecordBatch]) -> Result<()> {
    let file = File::create(folder.join(ROWS)).map_err(Error::internal)?;
    let mut writer = StreamWriter::try_new(file, schema)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.finish()?)
}

fn open_rows(folder: &Path) -> Result<StreamReader<File>> {
    Ok(StreamReader::try_new(File::open(folder.join(ROWS)).map_err(Error::internal)?, None)?)
}
