import type { Claim, Verdict } from "@purser/core";
import type { JSX } from "preact";
import { asText, clip, plural, visible, words } from "../format.js";
import { Badge, Meter, Notice, Table } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { AgentLink } from "./links.js";

const RUNGS: Record<Verdict["rung"], string> = {
  rules: "Rules",
  agreement: "Agreement",
  evidence: "Evidence",
  standing: "Standing",
  judge: "Judge",
  human: "Person",
};

const OUTCOMES: Record<Verdict["outcome"], string> = {
  decided: "Settled here",
  reask: "Ask again",
  needs_human: "Left open",
};
const SHOWN = 30;

function Rungs({ rung, outcome }: Verdict): JSX.Element {
  const reached = Object.keys(RUNGS).indexOf(rung);
  return (
    <ol class="ladder" aria-label="Rungs">
      {Object.values(RUNGS).map((name, index) => (
        <li
          key={name}
          class={index === reached ? (outcome === "decided" ? "good" : "warn") : index < reached ? "passed" : undefined}
          aria-current={index === reached && "step"}
        >
          <strong>{name}</strong>
          <span>{index === reached ? OUTCOMES[outcome] : index < reached ? "Not settled" : "Not reached"}</span>
        </li>
      ))}
    </ol>
  );
}

function Cited({ evidence = [] }: Pick<Claim, "evidence">): JSX.Element {
  if (evidence.length === 0) return <span class="muted">none</span>;
  return (
    <ul>
      {evidence.slice(0, SHOWN).map(({ ref, asOf, quote }, index) => (
        <li key={index}>
          <Value of={ref} /> {asOf && <span class="muted">as of {visible(asOf)}</span>}
          {quote && (
            <blockquote class="quote">
              <Value of={quote} />
            </blockquote>
          )}
        </li>
      ))}
      {evidence.length > SHOWN && <li class="muted">The envelope has all {plural(evidence.length, "source")}.</li>}
    </ul>
  );
}

function Claims({ verdict, claims }: { verdict: Verdict; claims: Claim[] }): JSX.Element {
  const keyOf = ({ agent, conclusion }: Claim): string => JSON.stringify([agent, conclusion]);
  const lost = new Map(verdict.rejected.map(({ claim, why }) => [keyOf(claim), why]));
  return (
    <Table wraps columns={["Claim of", "Conclusion", ">Confidence", "Evidence", ">Ruling"]}>
      {claims.slice(0, SHOWN).map((claim, index) => (
        <tr key={index} class="tall">
          <td>
            <AgentLink id={claim.agent} />
          </td>
          <td class="wrap">
            <Value of={claim.conclusion} depth={1} />
          </td>
          <td class="num">{claim.confidence?.toFixed(2)}</td>
          <td class="wrap prose">
            <Cited evidence={claim.evidence} />
          </td>
          <td class="num">
            {lost.has(keyOf(claim)) ? (
              <Badge tone="bad">{lost.get(keyOf(claim))}</Badge>
            ) : (
              verdict.outcome === "decided" && <Badge tone="good">upheld</Badge>
            )}
          </td>
        </tr>
      ))}
      {claims.length > SHOWN && (
        <tr>
          <td colSpan={5} class="muted">
            The envelope has all {plural(claims.length, "claim")}.
          </td>
        </tr>
      )}
    </Table>
  );
}

/** How the arbiter came to one verdict. */
export function Ladder({
  verdict,
  claims,
  asked,
}: {
  verdict: Verdict;
  claims: Claim[];
  asked: JSX.Element;
}): JSX.Element {
  const { reason, conflict, scores, refs, independentSources, groupthinkSuspected, countedAsOne, warnings } = verdict;
  const ranked = Object.entries(scores).sort(([, one], [, other]) => other - one);
  const best = Math.max(1, ranked[0]?.[1] ?? 0);
  return (
    <>
      <div class="padded stack">
        {asked}
        <div>
          <h3>Verdict</h3>
          <p class="lead">{clip(visible(reason), 600)}</p>
          <p class="muted">
            Conflict: {words(conflict)}
            {refs.length > 0 &&
              ` · Rests on ${clip(visible(refs.join(", ")), 300)} (${plural(independentSources, "independent source")})`}
          </p>
        </div>
        <Rungs {...verdict} />
        {groupthinkSuspected && (
          <Notice tone="warn" title="Groupthink was suspected.">
            The agents' agreement rested on one weak source at most.
          </Notice>
        )}
        {countedAsOne?.slice(0, SHOWN).map((roles, index) => (
          <Notice key={index} tone="warn" title="Counted as one source.">
            {clip(visible(roles.join(", ")), 300)}: these roles make the same mistakes.
          </Notice>
        ))}
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn" title="Warning.">
            {visible(warning)}
          </Notice>
        ))}
        <div>
          <h3>Scores at the last rung that scored</h3>
          <div class="ranking bare">
            {ranked.slice(0, SHOWN).map(([key, score]) => (
              <div key={key}>
                <span class="cut">{asText(key)}</span>
                <Meter share={score / best} />
                <span class="num">{score.toFixed(3)}</span>
              </div>
            ))}
          </div>
        </div>
      </div>
      <Claims verdict={verdict} claims={claims} />
    </>
  );
}
