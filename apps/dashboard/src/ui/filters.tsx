import type { JSX } from "preact";
import { visible, words } from "../format.js";
import { adjust, here } from "../place.js";

interface FilterProps {
  /** In the query. */
  name: string;
  label: string;
}

export function Choice({ name, label, options }: FilterProps & { options: Iterable<string> }): JSX.Element {
  const value = here().query[name] ?? "";
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => adjust({ [name]: currentTarget.value, after: undefined })}
    >
      <option value="">{label}: any</option>
      {[...new Set([...options, value])].filter(Boolean).map((option) => (
        <option key={option} value={option}>
          {name === "role" ? visible(option) : words(option)}
        </option>
      ))}
    </select>
  );
}

/** An `exact` one applies on Enter or on leaving it, since half a name matches nothing. */
export function Search({ name, label, exact }: FilterProps & { exact?: boolean }): JSX.Element {
  const value = here().query[name] ?? "";
  const apply = ({ currentTarget }: { currentTarget: HTMLInputElement }): void =>
    adjust({ [name]: exact ? currentTarget.value.trim() : currentTarget.value, after: undefined });
  const binding = exact ? { defaultValue: value, onChange: apply } : { value, onInput: apply };
  return <input key={exact && value} type="search" aria-label={label} placeholder={label} {...binding} />;
}
