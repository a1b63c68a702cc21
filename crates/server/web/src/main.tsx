import { render } from "preact";
import { drawAllTextInert } from "./inert";
import { App } from "./shell/App";
import { applyTheme } from "./shell/theme";

drawAllTextInert();
applyTheme();
render(<App />, document.getElementById("app") ?? document.body);
