import type { JSX } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { Caller, token } from "./api.js";
import { visible } from "./format.js";
import { linkTo } from "./place.js";
import { GROUPS, type Section } from "./sections.js";
import { ThemeChoice } from "./theme.js";
import { Icon } from "./ui/icon.js";
import { Badge } from "./ui/parts.js";

function signOut(): void {
  token.forget();
  location.reload();
}

interface SideBarProps {
  /** Those that the caller may see. */
  sections: Section[];
  current?: Section;
  /** How many approvals are open. */
  waiting?: number | string;
}

/** On a narrow screen it is a bar across the top, whose links fold away behind a button. */
export function SideBar({ sections, current, waiting }: SideBarProps): JSX.Element {
  const { fleet, tenant, name, scopes } = useContext(Caller);
  const [isOpen, setOpen] = useState(false);
  const menu = useRef<HTMLButtonElement>(null);
  const badge = !!waiting && <Badge tone="warn">{waiting}</Badge>;

  function close(): void {
    // The link that has the focus is about to be hidden.
    if (isOpen) menu.current?.focus();
    setOpen(false);
  }
  useEffect(() => {
    if (!isOpen) return;
    const onKey = ({ key }: KeyboardEvent): unknown => key === "Escape" && close();
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [isOpen]);

  const link = (section: Section): JSX.Element => (
    <li key={section.path}>
      <a href={linkTo(`/${section.path}`)} aria-current={section === current ? "page" : undefined} onClick={close}>
        <Icon name={section.icon} />
        <span class="grow">{section.label}</span>
        {section.path === "approvals" && badge}
      </a>
    </li>
  );

  return (
    <header class={isOpen ? "side open" : "side"}>
      <div class="brand">
        <img src="icon.svg" alt="" width="28" height="28" />
        <div class="cut">
          <strong>Purser</strong>
          <div class="muted cut" title={fleet}>
            {fleet}
          </div>
        </div>
      </div>
      <button ref={menu} type="button" class="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={isOpen ? "close" : "menu"} />
        Menu
        {!isOpen && badge}
      </button>
      <nav aria-label="Main">
        {GROUPS.filter((group) => sections.some((section) => section.group === group)).map((group) => (
          <div key={group}>
            <span aria-hidden="true">{group}</span>
            <ul aria-label={group}>{sections.filter((section) => section.group === group).map(link)}</ul>
          </div>
        ))}
      </nav>
      <div class="account">
        {token.get() && (
          <div class="muted">
            <strong>{name ?? "Signed in"}</strong>
            {tenant && <div class="cut">Tenant {visible(tenant)}</div>}
            <div>{scopes.length === 1 ? "Read only" : scopes.join(", ")}</div>
            <button type="button" class="link" onClick={signOut}>
              Sign out
            </button>
          </div>
        )}
        <ThemeChoice />
      </div>
    </header>
  );
}
