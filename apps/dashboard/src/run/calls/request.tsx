import type { Call, RecordedRequest } from "@purser/core";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count, plural, visible } from "../../format.js";
import { useApi } from "../../poll.js";
import { Loaded } from "../../ui/loaded.js";
import { Value } from "../../ui/value.js";
import { runPath } from "../follow.js";
import { Message, Turn } from "./messages.js";

const EARLIER_SHOWN = 50;

function Earlier({ runId, id, total }: { runId: string; id: string; total: number }): JSX.Element {
  const [shown, setShown] = useState(0);
  const whole = useApi<Call>(shown > 0 ? runPath(runId, `/calls/${encodeURIComponent(id)}`) : undefined);
  const left = total - shown;
  const label =
    left > EARLIER_SHOWN
      ? `Show ${EARLIER_SHOWN} of ${count(left)} earlier messages`
      : `Show ${plural(left, "earlier message")}`;
  return (
    <>
      <Turn label="Earlier">
        <button
          type="button"
          class="link"
          onClick={() => setShown(left > 0 ? Math.min(total, shown + EARLIER_SHOWN) : 0)}
        >
          {left > 0 ? label : "Hide the earlier messages"}
        </button>
      </Turn>
      {shown > 0 && (
        <Loaded from={whole}>
          {({ request }) =>
            request?.messages.slice(left, total).map((message, at) => <Message key={left + at} of={message} />)
          }
        </Loaded>
      )}
    </>
  );
}

function Setup({ of }: { of: RecordedRequest }): JSX.Element {
  const { provider, modelId, settings, tools, providerTools = [], toolChoice, outputSchema } = of;
  const [isOpen, setOpen] = useState(false);
  const offered = [...tools, ...providerTools];
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {visible(modelId)} · {plural(offered.length, "tool")} · up to {count(settings.maxOutputTokens ?? 0)} tokens
        {settings.temperature !== undefined && ` · temperature ${settings.temperature}`}
      </summary>
      {isOpen && (
        <Value
          of={{
            provider,
            ...settings,
            ...(toolChoice && { toolChoice }),
            ...(outputSchema && { outputSchema }),
            ...(offered.length > 0 && { tools: Object.fromEntries(offered.map(({ name, ...tool }) => [name, tool])) }),
          }}
        />
      )}
    </details>
  );
}

const setupOf = ({ system: _, messages: __, skipped: ___, ...setup }: RecordedRequest): string => JSON.stringify(setup);

interface RequestProps {
  runId: string;
  id: string;
  of: RecordedRequest;
  /** The request above it on the page. What they share is not repeated. */
  before?: RecordedRequest;
}

export function Request({ runId, id, of, before }: RequestProps): JSX.Element {
  // The reply above is the first thing that the next round adds.
  const echoes = before && of.skipped > 0 && of.messages.length > 1 && of.messages[0]?.role === "assistant" ? 1 : 0;
  return (
    <>
      {(!before || setupOf(before) !== setupOf(of)) && (
        <Turn label="Settings">
          <Setup of={of} />
        </Turn>
      )}
      {of.system !== before?.system && (
        <Turn label={before ? "New system" : "System"}>
          <Value of={of.system} />
        </Turn>
      )}
      {of.skipped > 0 && <Earlier runId={runId} id={id} total={of.skipped + echoes} />}
      {of.messages.slice(echoes).map((message, at) => (
        <Message key={at} of={message} />
      ))}
    </>
  );
}
