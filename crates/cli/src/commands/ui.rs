//! `ui`: the dashboard and its API.

use std::process::Stdio;

use clap::Args;
use lanework_runtime::{Error, Surroundings};
use lanework_server::Server;
use tokio::process::Command;

use crate::{Exit, show};

#[derive(Args)]
pub struct UiArgs {
    /// The run to open on, or the start of its id [default: the newest run started from this directory]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and start no browser
    #[arg(long)]
    no_open: bool,
    /// Print the API's OpenAPI document, and exit
    #[arg(long, exclusive = true)]
    openapi: bool,
}

pub async fn ui(around: &Surroundings, args: &UiArgs) -> Result<Exit, Error> {
    if args.openapi {
        show::json(&lanework_server::openapi());
        return Ok(Exit::Done);
    }
    let run = match around.home()?.find(args.run.as_deref(), &around.cwd) {
        Ok((card, _)) => Some(card.id),
        Err(Error::Refused { .. }) if args.run.is_none() => None,
        Err(error) => return Err(error),
    };
    let server = Server::bind(around, args.port.unwrap_or(0)).await?;
    show::out(&format!("{}\n", server.url(run.as_deref())));
    show::err(
        "Whoever has that address can steer your runs. Ctrl-C closes the dashboard, and stops no run.\n",
    );
    if !args.no_open {
        tokio::spawn(open_browser(browser(around), server.one_time_url(run.as_deref())?));
    }
    server.serve().await.map(|()| Exit::Done)
}

/// `None` where there is no screen, since `xdg-open` would put a text browser on this terminal.
fn browser(around: &Surroundings) -> Option<String> {
    let chosen = around.var("BROWSER").and_then(|list| list.to_str()?.split(':').next());
    let has_screen = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| around.var(name).is_some());
    let usual =
        if cfg!(target_os = "macos") { Some("open") } else { has_screen.then_some("xdg-open") };
    chosen.or(usual).map(str::to_owned)
}

async fn open_browser(program: Option<String>, url: String) {
    let Some(program) = program else {
        return show::note("there is no screen here, so open that address yourself");
    };
    let mut command = Command::new(&program);
    // In a group of its own, the browser is not ended by the Ctrl-C that ends this.
    command
        .arg(url)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if !command.status().await.is_ok_and(|status| status.success()) {
        show::note(&format!("`{program}` opened no browser, so open that address yourself"));
    }
}
