import { report } from "../api/report";
import { token } from "../api/token";
import { useRoute } from "../route";
import { Runs } from "../screens/Runs";
import { NeedsToken } from "../ui/Loaded";
import { Toast } from "../ui/Toast";
import { Page } from "./Page";
import { RunShell } from "./RunShell";

export function App() {
  const [section, named, ...screen] = useRoute();
  const run = report?.run ?? (section === "runs" ? named : undefined);
  const secret = token.get();
  if (!report && !secret) {
    return (
      <Page title="No token">
        <NeedsToken />
      </Page>
    );
  }
  // A new token, pasted into the same tab, starts everything afresh.
  return (
    <div key={secret}>
      {run ? <RunShell key={run} run={run} screen={screen} /> : <Runs />}
      <Toast />
    </div>
  );
}
