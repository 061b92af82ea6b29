import type { Turn } from "@purser/api/replies";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { visible } from "../format.js";
import { linkTo } from "../place.js";
import { Card, Status } from "../ui/parts.js";
import { Value } from "../ui/value.js";

type Message = Turn["messages"][number];
type Part = Exclude<Message["content"], string>[number];

const SPEAKERS = { user: "User", assistant: "Assistant", tool: "Tool" };

/** What is inside is drawn only once it is opened, as a turn may have hundreds of these. */
function Folded({ title, of }: { title: string; of: unknown }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{visible(title)}</summary>
      {isOpen && <Value of={of} />}
    </details>
  );
}

function Said({ part }: { part: Part }): JSX.Element {
  switch (part.type) {
    case "text":
      return <Value of={part.text} />;
    case "reasoning":
      return <Folded title="Reasoning" of={part.text} />;
    case "file":
      return <Value of={part} />;
    case "tool_call":
    case "provider_call":
      return <Folded title={`Calls ${part.name}`} of={part.args} />;
    case "tool_result":
    case "provider_result":
      return <Folded title={`${part.isError ? "Error from" : "Result of"} ${part.name}`} of={part.result} />;
  }
}

export function TurnCard({ turn, liveRun }: { turn: Turn; liveRun?: string }): JSX.Element {
  const { number, runId, messages } = turn;
  const aside = runId && (
    <>
      {runId === liveRun && <Status of="live" />}
      <a href={linkTo(`/runs/${runId}`)}>
        Run <code>{runId}</code>
      </a>
    </>
  );
  return (
    <Card title={`Turn ${number}`} aside={aside}>
      <ol class="thread-messages">
        {messages.map(({ id, role, content }) => (
          <li key={id} class={`by-${role}`}>
            <span class="muted">{SPEAKERS[role]}</span>
            <div>
              {typeof content === "string" ? (
                <Value of={content} />
              ) : (
                content.map((part, index) => <Said key={index} part={part} />)
              )}
            </div>
          </li>
        ))}
      </ol>
    </Card>
  );
}
