import type { Overview, Page } from "@purser/api/replies";
import type { Approval } from "@purser/core";
import type { JSX } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { Caller } from "./api.js";
import { OutageNotice } from "./fleet/shards.js";
import { KillNotice } from "./fleet/switches.js";
import { keepFocus } from "./focus.js";
import { linkTo, usePlace } from "./place.js";
import { useApi } from "./poll.js";
import { isOpenTo, SECTIONS, type Section } from "./sections.js";
import { SideBar } from "./side-bar.js";
import { Empty, Heading } from "./ui/parts.js";
import { StaleNotice } from "./ui/stale-notice.js";

/** Often enough that a kill switch is seen within 2 s. */
const POLL_MS = 1_000;

/** `closed` is the page that was asked for, if there is one and the token may not see it. */
function NoPage({ closed }: { closed?: Section }): JSX.Element {
  return (
    <>
      <Heading title={closed?.label ?? "No such page"} />
      <Empty icon="search" title={closed ? "Your token does not open this page" : "There is no such page"}>
        {closed?.only === "fleet" && "It needs a token that has no tenant. "}
        {closed?.scope && `It needs the scope "${closed.scope}". `}
        <a href={linkTo("/runs")}>See the runs</a>
      </Empty>
    </>
  );
}

export function Shell(): JSX.Element {
  const caller = useContext(Caller);
  const { tenant } = caller;
  const { path, query } = usePlace();
  const main = useRef<HTMLElement>(null);
  const overview = useApi<Overview>(tenant ? undefined : "/internal/overview", POLL_MS);
  const { data: own, shardsDown = overview.shardsDown } = useApi<Page<Approval>>(tenant && "/approvals", POLL_MS);
  const waiting = own?.more ? `${own.items.length}+` : (own?.items.length ?? overview.data?.approvals);
  const roles = overview.data?.roles.map(({ role }) => role);

  const [, first = "", id, tab = ""] = path.split("/");
  const sections = SECTIONS.filter((section) => isOpenTo(section, caller));
  const current = sections.find((section) => section.path === first);
  // A view's heading then gives a closer title, once it knows what it shows.
  useLayoutEffect(() => {
    document.title = `${current?.label ?? "No such page"} · Purser`;
  }, [current]);
  useLayoutEffect(() => keepFocus(main.current as HTMLElement), []);

  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <SideBar sections={sections} current={current} waiting={waiting} />
      <main ref={main} tabIndex={-1}>
        <StaleNotice />
        <OutageNotice down={shardsDown} />
        {overview.data && <KillNotice switches={overview.data.switches} />}
        {current ? (
          <current.view id={id} tab={tab} query={query} overview={overview} roles={roles} />
        ) : (
          <NoPage closed={SECTIONS.find((section) => section.path === first)} />
        )}
      </main>
    </div>
  );
}
