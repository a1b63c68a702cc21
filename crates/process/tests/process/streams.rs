//! Input and output, however long, slow or unfinished.

use std::fs;
use std::task::Poll;
use std::time::Duration;

use lanework_process::{Command, Event, LineEnd, Stop};
use lanework_types::{Exit, Stream};

use crate::world::{World, drain, line};

trials![
    long_input_flows_while_output_is_read,
    input_may_go_unread,
    both_streams_arrive_whole_before_the_exit,
    a_huge_line_arrives_in_bounded_pieces,
    lines_are_cut_at_the_limit_between_characters,
    a_paused_line_is_shown_and_then_ended,
    a_grandchild_on_the_pipes_does_not_delay_the_exit,
    cancelling_next_loses_nothing,
    a_flood_can_be_timed_out_and_stopped,
];

fn stdout(bytes: &[u8], end: LineEnd) -> Event {
    Event::Output { stream: Stream::Stdout, bytes: bytes.to_vec(), end }
}

async fn long_input_flows_while_output_is_read(world: &World) {
    for stdin in [Vec::new(), b"short".to_vec(), "é\n\0".repeat(500_000).into_bytes()] {
        let outcome = world.run(Command { stdin: stdin.clone(), ..world.shell("cat") }).await;
        assert!(outcome.stdout == stdin);
    }
}

async fn input_may_go_unread(world: &World) {
    for script in ["true", "exec 3<&0; sleep 300 <&3 &"] {
        let command = Command { stdin: vec![b'x'; 1_000_000], ..world.shell(script) };
        assert_eq!(world.run(command).await.exit, Exit::Code(0));
    }
}

async fn both_streams_arrive_whole_before_the_exit(world: &World) {
    let outcome = world.run(world.shell("seq 220000 >&2 & seq 220000; wait")).await;
    let expected: String = (1..=220_000).map(|number| format!("{number}\n")).collect();
    assert!(outcome.text() == expected && outcome.stderr == expected.as_bytes());
}

async fn a_huge_line_arrives_in_bounded_pieces(world: &World) {
    let command = world.shell("head -c 12000000 /dev/zero; echo");
    let outcome = world.run(Command { max_line_bytes: 50_000, ..command }).await;
    assert_eq!((outcome.exit, outcome.stdout.len()), (Exit::Code(0), 12_000_001));
    assert!(outcome.longest_event <= 50_000);
}

async fn lines_are_cut_at_the_limit_between_characters(world: &World) {
    let command = world.shell(r#"printf 'abcd\n\nabc€d\r\n{"a'; sleep 300 & true"#);
    let mut child = world.supervisor.spawn(Command { max_line_bytes: 4, ..command }).await.unwrap();
    for (text, end) in [
        ("abcd", LineEnd::Newline),
        ("", LineEnd::Newline),
        ("abc", LineEnd::More),
        ("€d", LineEnd::More),
        ("\r", LineEnd::Newline),
    ] {
        assert_eq!(child.next().await.unwrap(), stdout(text.as_bytes(), end));
    }
    assert_eq!(drain(&mut child).await.text(), "{\"a");
    for max_line_bytes in [0, 1, 2, usize::MAX] {
        let command = Command { max_line_bytes, ..world.shell("echo €€") };
        assert_eq!(world.run(command).await.text(), "€€\n");
    }
}

async fn a_paused_line_is_shown_and_then_ended(world: &World) {
    let script =
        r"printf 'half\342\202'; until [ -e go ]; do sleep 0.01; done; printf '\254'; sleep 300";
    let mut child = world.start(script).await;
    assert_eq!(child.next().await.unwrap(), stdout(b"half", LineEnd::More));
    fs::write(world.dir().join("go"), "").unwrap();
    assert_eq!(child.next().await.unwrap(), stdout("€".as_bytes(), LineEnd::More));
    child.stop(Stop::Terminate, Duration::ZERO);
    assert_eq!(child.next().await.unwrap(), stdout(b"", LineEnd::Eof));
    assert!(matches!(child.next().await.unwrap(), Event::Exited(Exit::Signal(_))));
}

async fn a_grandchild_on_the_pipes_does_not_delay_the_exit(world: &World) {
    for holder in ["sleep 300", "yes $(printf %0999d 0) >&2"] {
        let outcome = world.run(world.shell(&format!("{holder} & seq 9000; printf end"))).await;
        assert!(outcome.text().ends_with("\n9000\nend"));
        assert_eq!((outcome.exit, outcome.text().lines().count()), (Exit::Code(0), 9001));
    }
}

async fn cancelling_next_loses_nothing(world: &World) {
    let mut child = world.start("for n in $(seq 50); do echo $n; sleep 0.001; done").await;
    let mut text = Vec::new();
    loop {
        let polled = {
            let mut next = std::pin::pin!(child.next());
            std::future::poll_fn(|context| Poll::Ready(next.as_mut().poll(context))).await
        };
        match polled.map(Result::unwrap) {
            Poll::Pending => tokio::time::sleep(Duration::from_millis(1)).await,
            Poll::Ready(Event::Output { bytes, .. }) => text.extend(bytes),
            Poll::Ready(Event::Exited(_)) => break,
        }
    }
    assert_eq!(text, (1..=50).map(|number| number.to_string()).collect::<String>().as_bytes());
}

async fn a_flood_can_be_timed_out_and_stopped(world: &World) {
    let mut child = world.start("exec yes").await;
    assert_eq!(line(&mut child).await, "y");
    assert!(tokio::time::timeout(Duration::from_millis(50), drain(&mut child)).await.is_err());
    child.stop(Stop::Interrupt, crate::world::FOR_EVER);
    assert_eq!(drain(&mut child).await.exit, Exit::Signal(2));
}
