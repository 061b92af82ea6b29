import type { RecordedMessage } from "@purser/core";
import type { ComponentChildren, JSX } from "preact";
import { visible } from "../../format.js";
import { Value } from "../../ui/value.js";

type Part = Exclude<Exclude<RecordedMessage, { role: "gone" }>["content"], string>[number];

/** One speaker's turn. The label is Purser's word and stands apart, so no text can pass for it. */
export function Turn({
  label,
  look = "",
  children,
}: {
  label: string;
  look?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`turn ${look}`}>
      <span class="speaker">{label}</span>
      <div>{children}</div>
    </div>
  );
}

function Named({ name, of }: { name: string; of: unknown }): JSX.Element {
  return (
    <>
      <code class="callee">{visible(name)}</code>
      <Value of={of} />
    </>
  );
}

function OnePart({ label, part }: { label: string; part: Part }): JSX.Element {
  switch (part.type) {
    case "text":
      return (
        <Turn label={label}>
          <Value of={part.text} />
        </Turn>
      );
    case "reasoning":
      return (
        <Turn label="Reasoning" look="muted">
          {part.text ? <Value of={part.text} /> : "The provider does not show it."}
        </Turn>
      );
    case "file":
      return (
        <Turn label="File">
          <Value of={part} />
        </Turn>
      );
    case "tool_call":
    case "provider_call":
      return (
        <Turn label="Calls">
          <Named name={part.name} of={part.args} />
        </Turn>
      );
    default:
      return (
        <Turn label={part.isError ? "Tool error" : "Tool result"} look={part.isError ? "bad" : ""}>
          <Named name={part.name} of={part.result} />
        </Turn>
      );
  }
}

export function Parts({ label, of }: { label: string; of: string | Part[] }): JSX.Element {
  const parts: Part[] = typeof of === "string" ? [{ type: "text", text: of }] : of;
  return (
    <>
      {parts.map((part, at) => (
        <OnePart key={at} label={label} part={part} />
      ))}
    </>
  );
}

export function Message({ of }: { of: RecordedMessage }): JSX.Element {
  if (of.role !== "gone") return <Parts label={of.role === "user" ? "User" : "Assistant"} of={of.content} />;
  return (
    <Turn label="Gone" look="muted">
      This message was kept by a thread that has been deleted.
    </Turn>
  );
}
