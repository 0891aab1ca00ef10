//! Speaks the first version of the protocol by hand. Do not update it: it stands for old plugins.

use std::mem::transmute;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use abi_stable::prefix_type::PrefixTypeTrait;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, to_ffi};
use arrow_array::{Array, ArrayRef, Int64Array, StructArray};
use loadline_abi::{
    ArrowArray, ArrowSchema, Batch, Callee, Handle, Message, Plugin, PluginRef, Reply,
};

#[abi_stable::export_root_module]
fn root_module() -> PluginRef {
    extern "C" fn open(_hello: Message) -> Reply {
        Ok(reply("null", None, true)).into()
    }
    Plugin { open }.leak_into_prefix()
}

/// The connector, its source, its scan and its reader.
#[derive(Default)]
struct Everything {
    has_read: AtomicBool,
}

impl Callee for Everything {
    fn call(&self, method: &str, _request: Message) -> Reply {
        Ok(match method {
            "describe" => reply(
                r#"{"name": "apart", "version": "1", "capabilities": ["source"]}"#,
                None,
                false,
            ),
            "source" | "open_split" => reply("null", None, true),
            "identity" => reply(r#""three numbers""#, None, false),
            "has_items" => reply("false", None, false),
            "plan" => reply(r#"{"splits": [{}]}"#, Some(vec![]), true),
            "next" if !self.has_read.swap(true, Ordering::Relaxed) => {
                reply(r#"{"step": "batch"}"#, Some(vec![1, 2, 3]), false)
            }
            "next" => reply(r#"{"step": "end", "report": null}"#, None, false),
            "finish" => reply(r#"{"done": {}}"#, None, false),
            _ => reply("null", None, false),
        })
        .into()
    }
}

fn reply(json: &str, numbers: Option<Vec<i64>>, has_handle: bool) -> Message {
    let batch = |numbers| {
        let rows =
            StructArray::try_from(vec![("n", Arc::new(Int64Array::from(numbers)) as ArrayRef)])
                .unwrap();
        let (array, schema) = to_ffi(&rows.into_data()).unwrap();
        // SAFETY: each pair is one struct of the Arrow C Data Interface.
        unsafe {
            Batch {
                schema: transmute::<FFI_ArrowSchema, ArrowSchema>(schema),
                array: transmute::<FFI_ArrowArray, ArrowArray>(array),
            }
        }
    };
    let handle = has_handle.then(|| Handle::new(Everything::default()));
    Message {
        json: format!(r#"{{"body": {json}}}"#).into(),
        batches: numbers.map(batch).into_iter().collect(),
        handle: handle.into(),
    }
}
