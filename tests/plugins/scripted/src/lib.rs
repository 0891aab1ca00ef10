//! A connector of the numbers from 1, which ignores filters and misbehaves on request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use loadline_sdk::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use loadline_sdk::arrow_buffer::OffsetBuffer;
use loadline_sdk::arrow_schema::{DataType, Field, Schema, SchemaRef};
use loadline_sdk::{
    Connector, Descriptor, Error, Json, Outcome, Params, Result, Scan, ScanPlan, ScanRequest,
    Source, Split, SplitReader, Step, Value, capability, from_json, to_json,
};

loadline_sdk::export_connector!(Scripted);

static FAULTS_SO_FAR: AtomicU64 = AtomicU64::new(0);
static HAS_PLANNED: AtomicBool = AtomicBool::new(false);

struct Scripted;

impl Connector for Scripted {
    fn describe(&self) -> Descriptor {
        Descriptor::new("scripted", "1.0.0", "Numbers, with faults")
            .capability(capability::SOURCE)
            .capability(capability::RESUMES)
            .parameter("up_to", "The last number")
            .parameter("page", "Deliver this many at a time, and keep the last as the position")
            .parameter("fault", "What goes wrong after the first batch")
            .parameter("log", "A file to which each acknowledged position is added")
            .parameter("times", "How often it does")
            .parameter(
                "detect_renames",
                "Another name for fault, which the engine has a use for too",
            )
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(Numbers {
            up_to: params.count("up_to")?.unwrap_or(3) as i64,
            page: params.count("page")?.map(|page| page as i64),
            fault: params.text("fault")?.or(params.text("detect_renames")?).unwrap_or_default(),
            log: params.text("log")?,
            times: params.count("times")?.unwrap_or(u64::MAX),
        }))
    }
}

#[derive(Clone)]
struct Numbers {
    up_to: i64,
    page: Option<i64>,
    fault: String,
    times: u64,
    log: Option<String>,
}

impl Source for Numbers {
    /// The password in it changes from run to run.
    fn identity(&self) -> Result<String> {
        Ok(format!("numbers://me:{}@here", self.up_to))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        if self.fault == "deaf" && request.cancellation.is_cancelled() {
            std::thread::park();
        }
        HAS_PLANNED.store(true, Ordering::Relaxed);
        let position = request.position.as_ref().and_then(Json::as_i64);
        let after = match request.filter.lower_bound("n") {
            Some(Value::Number(bound)) if self.fault == "strict" => bound.to_f64() as i64,
            _ if self.fault == "forgetful" && position == Some(self.up_to) => self.up_to - 1,
            _ => position.unwrap_or(0),
        };
        let last = self
            .page
            .filter(|_| request.incremental)
            .map_or(self.up_to, |page| self.up_to.min(after + page));
        let mut outcome = Outcome::default();
        outcome.position = match self.fault.as_str() {
            "rewinding" if after == last => Some(0.into()),
            _ => self.page.filter(|_| after < last).map(|_| last.into()),
        };
        outcome.more = last < self.up_to;
        let schema = Arc::new(Schema::new(vec![Field::new("n", DataType::Int64, true)]));
        Ok((
            ScanPlan::new(
                schema,
                vec![
                    Split::new(to_json(&(after + 1, last))?, None);
                    1 + usize::from(self.fault == "overlap")
                ],
            ),
            Box::new(outcome),
        ))
    }

    fn committed(&self, position: &Json) -> Result<()> {
        let Some(log) = &self.log else { return Ok(()) };
        let earlier = std::fs::read_to_string(log).unwrap_or_default();
        std::fs::write(log, format!("{earlier}{position} ")).map_err(Error::internal)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        if self.fault == "homebound" && !HAS_PLANNED.load(Ordering::Relaxed) {
            return Err(Error::internal("this process has planned nothing"));
        }
        let (first, last): (i64, i64) = from_json(&split.data)?;
        let batch = RecordBatch::try_new(
            schema,
            vec![Arc::new(Int64Array::from_iter_values(first..=last))],
        )?;
        Ok(Box::new(Reader { numbers: self.clone(), batch: Some(batch) }))
    }
}

struct Reader {
    numbers: Numbers,
    batch: Option<RecordBatch>,
}

impl SplitReader for Reader {
    fn next(&mut self) -> Result<Step> {
        if let Some(batch) = self.batch.take() {
            return Ok(Step::Batch(batch));
        }
        let batch =
            |name, array: ArrayRef| Ok(Step::Batch(RecordBatch::try_from_iter([(name, array)])?));
        let is_due = FAULTS_SO_FAR.fetch_add(1, Ordering::Relaxed) < self.numbers.times;
        match self.numbers.fault.as_str() {
            "transient" if is_due => Err(Error::transient("the line dropped")),
            "pending" if is_due => Ok(Step::Pending),
            "panic" => panic!("on purpose"),
            "retyped" => batch("n", Arc::new(StringArray::from(vec!["1"]))),
            "renamed" => batch("m", Arc::new(Int64Array::from(vec![1]))),
            "malformed" => {
                let offsets = OffsetBuffer::from_lengths([1]);
                #[allow(unsafe_code)]
                // SAFETY: none. The text is not UTF-8, which the host must notice.
                let text =
                    unsafe { StringArray::new_unchecked(offsets, vec![0xFF_u8].into(), None) };
                batch("n", Arc::new(text))
            }
            "hang" => {
                eprintln!("hanging");
                loop {
                    std::thread::park();
                }
            }
            _ => Ok(Step::End(Json::Null)),
        }
    }
}
