//! Bundles against a second reading of the format, in Python's `tarfile`, `json` and `hashlib`.

use std::fs;

use lanework_testkit::{World, codon, command, copy, find_program, json};

tests! {
    python_reads_what_is_packed,
    what_python_packs_runs,
}

const SHARED: &str = r#"
import hashlib, io, json, tarfile
canonical = lambda it: json.dumps(it, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
sha = lambda data: hashlib.sha256(data).hexdigest()
bundle_hash = lambda lock: sha(b"hankweave-bundle-v1\0" + canonical({k: lock[k] for k in ("v", "files", "runtime")}))
"#;

fn python(w: &World, script: &str) -> String {
    // The real program, since a version manager's shim needs the machine's environment.
    let mut which = std::process::Command::new(find_program("python3").unwrap());
    let real = which.args(["-c", "import sys; print(sys.executable)"]).output().unwrap().stdout;
    let python = w.program(String::from_utf8(real).unwrap().trim());
    python.arg("-c").arg(format!("{SHARED}{script}")).exits(0).stdout
}

fn python_reads_what_is_packed(w: &mut World) {
    let long = format!("kit/{}/é😀.txt", "n".repeat(120));
    for (path, text) in [(&*long, "far"), ("kit/Z", ""), ("kit/run.sh", "#!/bin/sh"), ("a.md", "A")]
    {
        w.project.write(path, text);
    }
    w.hank([
        codon("a", json!({"promptText": null, "promptFile": "./a.md"})),
        codon("b", json!({"rigSetup": [copy("kit", "kit")]})),
    ]);
    w.shell("chmod 750 kit/run.sh && lanework pack -o x.hank").exits(0);
    let tar = zstd::decode_all(&*fs::read(w.project.path("x.hank")).unwrap()).unwrap();
    w.project.write("x.tar", tar);
    let listed = python(
        w,
        r#"
tar = tarfile.open("x.tar")
data = {m.name: tar.extractfile(m).read() for m in tar}
assert all(m.isreg() and (m.mtime, m.uid, m.gid, m.uname) == (0, 0, 0, "") for m in tar)
assert any("path" in m.pax_headers for m in tar)
assert all(open(name, "rb").read() == content for name, content in data.items())
lock = json.loads(data["hank.lock"])
assert data["hank.lock"] == canonical(lock) + b"\n"
assert sorted(lock) == "bundleHash codonInputs files ignoreDefaults name runtime v version".split()
assert lock["files"] == {m.name: {"mode": "%o" % m.mode, "sha256": sha(data[m.name])} for m in tar if m.name != "hank.lock"}
assert lock["bundleHash"] == bundle_hash(lock)
assert (lock["v"], lock["name"], lock["version"]) == (1, "hank-" + lock["bundleHash"][:12], "0.0.0")
ignored = "node_modules/ .hankweave/ .DS_Store __pycache__/ *.log dist/ build/ target/ .venv/ venv/ coverage/ .cache/"
assert lock["ignoreDefaults"] == sha("\n".join(ignored.split()).encode())
codon = dict(json.loads(data["hank.json"])["hank"][0], promptFile={"path": "a.md", "sha256": sha(b"A")})
inputs = {"global": dict.fromkeys(["globalSystemPrompt", "overrides", "requirementsEnv"]), "container": None, "position": [0], "codon": codon}
assert lock["codonInputs"]["a"] == sha(b"hankweave-codon-inputs-v1\0" + canonical(inputs))
print(*("%s %o" % (m.name, m.mode) for m in tar), sep=", ")
"#,
    );
    let expected =
        format!("hank.lock 644, a.md 644, hank.json 644, kit/Z 644, {long} 644, kit/run.sh 755\n");
    assert_eq!(listed, expected);
}

fn what_python_packs_runs(w: &mut World) {
    w.hank([codon("a", json!({"rigSetup": [copy("kit", "kit"), command("kit/é.sh > said")]}))]);
    w.stub("");
    let hash = python(
        w,
        r##"
files = {"hank.json": (0o644, open("hank.json", "rb").read()), "kit/é.sh": (0o755, b"#!/bin/sh\necho hello")}
lock = {"v": 1, "name": "theirs", "version": "1", "runtime": {"min": "0.13.0"}, "codonInputs": {}, "ignoreDefaults": sha(b""),
        "files": {name: {"mode": "%o" % mode, "sha256": sha(data)} for name, (mode, data) in files.items()}}
lock["bundleHash"] = bundle_hash(lock)
with tarfile.open("x.tar", "w", format=tarfile.PAX_FORMAT, pax_headers={"comment": "theirs"}) as tar:
    for name, (mode, data) in [*files.items(), ("hank.lock", (0o644, canonical(lock) + b"\n"))]:
        member = tarfile.TarInfo("./" + name)
        member.mode, member.size, member.mtime = mode, len(data), 1.5
        tar.addfile(member, io.BytesIO(data))
print(lock["bundleHash"], end="")
"##,
    );
    let tar = fs::read(w.project.path("x.tar")).unwrap();
    w.project.write("x.tar.zst", zstd::encode_all(&*tar, 1).unwrap());
    w.lanework("x.tar.zst data --agent exec:stub").exits(0);
    assert_eq!(w.workspace().read("said"), "hello\n");
    assert_eq!(w.status().directory.json(".hankweave/execution-meta.json")["bundleHash"], hash);
}
