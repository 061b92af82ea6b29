import type { Overview } from "@purser/api/replies";
import type { Balances } from "@purser/core";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller } from "../api.js";
import { countOutcomes } from "../endings.js";
import { amount, count, DIMENSIONS, plural } from "../format.js";
import { linkTo } from "../place.js";
import { type Fetched, useApi } from "../poll.js";
import { Loaded } from "../ui/loaded.js";
import { Card, Empty, Heading, Meter, Spend, Stat, Status, Table } from "../ui/parts.js";
import { Breakers } from "./breakers.js";
import { Roles } from "./roles.js";
import { Shards } from "./shards.js";
import { SwitchButton, Terminate } from "./switches.js";

type Periods = Record<"day" | "month", Balances>;

const useSpend = (): Fetched<Periods> => useApi("/spend", 5_000);

/** Days and months are counted only in a fleet that has caps. */
function isCounted({ day, month }: Periods): boolean {
  return [day, month].flatMap(Object.values).some(({ limit, spent }) => limit !== null || spent > 0);
}

function Caps(spend: Periods): JSX.Element {
  return (
    <div class="columns">
      {(["day", "month"] as const).map((period) => (
        <Card key={period} title={period === "day" ? "Today" : "This month"} aside="UTC">
          <dl class="stats">
            {DIMENSIONS.map((dimension) => (
              <Spend key={dimension} dimension={dimension} balance={spend[period][dimension]} />
            ))}
          </dl>
        </Card>
      ))}
    </div>
  );
}

function Endings({ runs }: Overview): JSX.Element {
  const { all } = countOutcomes(runs);
  return (
    <Card title="How runs ended" aside={`${plural(all, "run")} kept`}>
      {all === 0 && <Empty icon="runs" title="No run has ended yet" />}
      <div class="ranking">
        {Object.entries(runs)
          .sort(([, one], [, other]) => other - one)
          .map(([stopReason, value]) => (
            <a key={stopReason} href={linkTo("/runs", { stopReason })}>
              <span>
                <Status of={stopReason} />
              </span>
              <Meter share={value / all} />
              <span class="num">{count(value)}</span>
            </a>
          ))}
      </div>
    </Card>
  );
}

function Capabilities({ switches }: Overview): JSX.Element | null {
  const own = switches.filter(({ scope }) => scope.tool ?? scope.model);
  if (own.length === 0) return null;
  return (
    <Card title="Tools and models" aside="Each has its own kill switch">
      <Table columns={["Name", "Kind", ""]}>
        {own.map((one) => (
          <tr key={JSON.stringify(one.scope)}>
            <td>
              <strong>{one.scope.tool ?? one.scope.model}</strong> {one.on && <Status of="paused" />}
            </td>
            <td class="muted">{Object.keys(one.scope)}</td>
            <td class="num">
              <SwitchButton of={one} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function Fleet({ overview }: { overview: Fetched<Overview> }): JSX.Element {
  const { version, live = 0, switches: [whole] = [] } = overview.data ?? {};
  const spend = useSpend().data;
  return (
    <>
      <Heading title="Fleet" note={version && version !== "unversioned" && `version ${version}`}>
        {whole && <Terminate live={live} />}
        {whole && <SwitchButton of={whole} />}
      </Heading>
      <Loaded from={overview}>
        {(data) => (
          <>
            <dl class="stats card">
              <Stat label="Live runs" note={data.parked > 0 && `${plural(data.parked, "agent")} parked`}>
                <a href={linkTo("/runs", { state: "live" })}>{count(live)}</a>
              </Stat>
              <Stat label="Awaiting a person">
                <a href={linkTo("/approvals")}>{count(data.approvals)}</a>
              </Stat>
              <Stat label="Workers">{count(data.workers)}</Stat>
              <Stat label="Depth">{count(data.roles.reduce((sum, { due, running }) => sum + due + running, 0))}</Stat>
              <Stat label="Cost, all time">{amount("usd", data.spent.usd)}</Stat>
              <Stat label="Tokens, all time">{count(data.spent.tokens)}</Stat>
            </dl>
            {overview.shardsDown ? (
              <Card title="Spend against the caps">
                <Empty icon="alert" title="Not known while a shard is down">
                  Each shard counts its own part. The caps still hold.
                </Empty>
              </Card>
            ) : (
              spend && isCounted(spend) && <Caps {...spend} />
            )}
            <Roles {...data} />
            <Shards {...data} />
            <div class="columns top">
              <div class="stack">
                <Endings {...data} />
                <Breakers />
              </div>
              <Capabilities {...data} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

/** What a token that is bound to a tenant gets in place of the fleet. */
export function TenantUsage(): JSX.Element {
  return (
    <>
      <Heading title="Usage" note={useContext(Caller).tenant} />
      <Loaded from={useSpend()}>
        {(spend) =>
          isCounted(spend) ? (
            <Caps {...spend} />
          ) : (
            <Empty icon="fleet" title="Nothing has been counted this month">
              Days and months are counted when the fleet has caps. Each of <a href={linkTo("/runs")}>your runs</a> shows
              what it spent.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
