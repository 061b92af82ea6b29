import type { JSX } from "preact";
import { useContext, useMemo, useRef, useState } from "preact/hooks";
import { Caller, useMay } from "../api.js";
import { Field } from "../form/field.js";
import { NoRoles, type Role, RoleChoice, useForms } from "../form/roles.js";
import { randomId } from "../form/submit.js";
import { plural, visible } from "../format.js";
import { adjust, linkTo, type Place } from "../place.js";
import { FilesOf } from "../ui/file-link.js";
import { Loaded } from "../ui/loaded.js";
import { Empty, Heading } from "../ui/parts.js";
import { Composer } from "./composer.js";
import { type Said, useThread } from "./thread.js";
import { Turn, type TurnData } from "./turn.js";

const TURNS_SHOWN = 50;

/** `others` are runs that the thread may have no message of yet. */
function turnsOf(messages: Said[], others: TurnData[]): TurnData[] {
  const turns: TurnData[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (last && last.runId === message.runId) last.messages.push(message);
    else turns.push({ runId: message.runId, messages: [message] });
  }
  for (const other of others) if (!turns.some(({ runId }) => runId === other.runId)) turns.push(other);
  return turns;
}

interface ConversationProps {
  role?: Role;
  name: string;
  tenant?: string;
}

function Conversation({ role, name, tenant }: ConversationProps): JSX.Element {
  const [version, setVersion] = useState(0);
  const [sent, setSent] = useState<TurnData & { version: number }>();
  const [shown, setShown] = useState(TURNS_SHOWN);
  const maySend = useMay("run");
  const reads = useRef(0);
  const reread = (): void => setVersion(++reads.current);

  function onStarted(runId: string, content: string): void {
    reread();
    setSent({ runId, messages: [{ id: runId, runId, role: "user", content }], version: reads.current });
  }

  return (
    <Loaded from={useThread(name, tenant, version)}>
      {(thread) => {
        const liveRun = sent && thread.version < sent.version ? sent.runId : (thread.liveRun ?? undefined);
        const turns = turnsOf(thread.messages, [
          ...(sent ? [sent] : []),
          ...(liveRun ? [{ runId: liveRun, messages: [] }] : []),
        ]);
        const hidden = Math.max(0, turns.length - shown);
        return (
          <div class="card conversation">
            {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
            <div class="log" role="log" aria-label="Messages" tabIndex={0}>
              <div class="stack">
                {hidden > 0 && (
                  <button type="button" onClick={() => setShown(shown + TURNS_SHOWN)}>
                    Show more of the {plural(hidden, "earlier turn")}
                  </button>
                )}
                {turns.slice(hidden).map((turn, index) => (
                  <Turn
                    key={turn.runId ?? index}
                    {...turn}
                    number={hidden + index + 1}
                    isLive={liveRun !== undefined && turn.runId === liveRun}
                    isLast={turn === turns.at(-1)}
                    onEnd={reread}
                  />
                ))}
                {turns.length === 0 && (
                  <Empty
                    icon="chat"
                    title={role ? `Say something to ${visible(role.role)}` : "Choose a role to chat with"}
                  >
                    Each message starts a run on this thread, which sees the turns before it.
                  </Empty>
                )}
              </div>
            </div>
            {maySend && role ? (
              <Composer
                {...{ role, tenant, liveRun, onStarted }}
                key={role.input && role.role}
                thread={name}
                onSending={() => adjust({ role: role.role, thread: name })}
              />
            ) : (
              <p class="composer muted">{maySend ? "Choose a role to write to." : 'Writing needs the scope "run".'}</p>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

export function Chat({ query }: Pick<Place, "query">): JSX.Element {
  const isBound = Boolean(useContext(Caller).tenant);
  const tenant = query.tenant || undefined;
  // The URL gets a new thread's name with its first message.
  const name = useMemo(() => query.thread || `chat-${randomId(5)}`, [query.thread]);
  const named = (key: string, label: string, placeholder: string): JSX.Element => (
    <Field label={label}>
      {(ties) => (
        <input
          {...ties}
          key={query[key]}
          defaultValue={query[key]}
          placeholder={placeholder}
          onChange={({ currentTarget }) => adjust({ [key]: currentTarget.value })}
        />
      )}
    </Field>
  );
  return (
    <>
      <Heading title="Chat">
        {query.thread && (
          <a class="button" href={linkTo("/chat", { role: query.role, tenant })}>
            New thread
          </a>
        )}
      </Heading>
      <Loaded from={useForms(query.role)}>
        {({ roles }) => {
          const chosen = query.role ?? (roles.length === 1 && !isBound ? roles[0]?.role : undefined) ?? "";
          const role =
            roles.find((one) => one.role === chosen) ?? (chosen ? { role: chosen, needsInput: false } : undefined);
          if (roles.length === 0 && !isBound) return <NoRoles />;
          return (
            <div class="stack narrow chat-page">
              <div class="side-by-side">
                <RoleChoice roles={roles} value={chosen} onChange={(next) => adjust({ role: next })} />
                {named("thread", "Thread", "A new one")}
                {!isBound && named("tenant", "Tenant", "None")}
              </div>
              <FilesOf.Provider value={tenant}>
                <Conversation key={JSON.stringify([name, tenant])} role={role} name={name} tenant={tenant} />
              </FilesOf.Provider>
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
