import type { Narrated, Weight } from "../../api/types";
import { dateAndTime, timeOfDay } from "../../format";
import { subjectLink, useRun } from "../../run";
import { Icon, type IconName, type Tone } from "../../ui/Icon";
import { WithCode } from "../../ui/Loaded";

const MARKS: Partial<Record<Weight, [IconName, Tone]>> = {
  success: ["check", "green"],
  warning: ["warning", "amber"],
  failure: ["cross", "red"],
};

/** These quote agents and commands, whose backticks may be a shell's. */
const VERBATIM: Weight[] = ["activity", "detail"];

/** A `brief` list gives each event one line. */
export function LogLines({ lines, brief }: { lines: Narrated[]; brief?: boolean }) {
  const { run } = useRun();
  return (
    <ol class={brief ? "log brief" : "log"}>
      {lines.map(({ seq, time, node, step, name, weight, text }) => {
        const mark = MARKS[weight];
        return (
          <li key={seq} data-weight={weight}>
            <time class="muted figures" title={dateAndTime(time)}>
              {timeOfDay(time)}
            </time>
            {mark ? <Icon name={mark[0]} tone={mark[1]} label={weight} /> : <span />}
            <span class={brief ? "clip" : "lines"} title={brief ? text : undefined}>
              {step === null || brief ? <b>{name}</b> : <a href={subjectLink(run, { node })}>{name}</a>}{" "}
              {VERBATIM.includes(weight) ? text : <WithCode text={text} />}
            </span>
          </li>
        );
      })}
    </ol>
  );
}
