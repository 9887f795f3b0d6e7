//! kalku's worker for Rust. It speaks docs/protocol.md; docs/rust.md says how it works.

mod cargo;
mod compile;
mod plain;
mod process;
mod protocol;
mod run;
mod shim;
mod sites;
mod witness;
mod worker;
mod workspace;

use std::io::BufRead;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{bail, Result};

use protocol::{Reply, Request};
use worker::Worker;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match if args.is_empty() { serve() } else { shim::run(args) } {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("kalku: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> Result<()> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || listen(&sender));
    let Ok(Request::Hello(hello)) = requests.recv()? else { bail!("the first request must be hello") };
    if hello.version != protocol::VERSION {
        let message = format!("this worker speaks protocol version {}, not {}", protocol::VERSION, hello.version);
        Reply::Error { message }.send();
        return Ok(());
    }
    let capabilities = &["reset", "reload", "update", "adopt", "plain", "witness", "skip", "together"];
    Reply::Ready { version: protocol::VERSION, language: "rust", capabilities, spells: &sites::SPELLS }.send();

    let mut worker = Worker::new(&hello);
    for request in requests {
        match request.and_then(|request| worker.answer(request)) {
            Ok(reply) => reply.iter().for_each(Reply::send),
            Err(error) => Reply::Error { message: format!("{error:#}") }.send(),
        }
    }
    Ok(())
}

/// Reads requests on a thread of its own, so that `abort` is heard during a cast.
fn listen(requests: &mpsc::Sender<Result<Request>>) {
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Request::Abort) => process::abort(),
            Ok(Request::Shutdown) => break,
            request => {
                if matches!(request, Ok(Request::Cast(_) | Request::Baseline { .. } | Request::Witness(_))) {
                    process::resume();
                }
                if requests.send(request.map_err(Into::into)).is_err() {
                    return;
                }
            }
        }
    }
    process::abort();
    std::process::exit(0);
}
