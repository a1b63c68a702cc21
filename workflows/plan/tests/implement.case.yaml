# The plan becomes a ticket, which lands.
workflow: ..
inputs: { task: Serve soup, name: soup, implement: true }
args: [--unattended, --gate, sh gate.sh]
fixture: fixture
git: true
expect:
  landed: [add-soup]
  files: { menu.txt: "Bread: 2\nSoup: 5\n" }
