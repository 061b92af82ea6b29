// Keeps a cache's wrong answers under `maxError` of its requests, whatever its embedder and however answers change.
//
// Each would-be hit is checked with a chance p that is fixed before its truth is known. Let W count the wrong hits, and let
// each failed check add m to M, where (1 - p)·e^λ + p·e^-m = 1. Then e^(λW - M) is a martingale, so by Ville's inequality
// W ≤ (M + ln(1/δ)) / λ at all times, except with a chance of δ. A balance is maxError × requests - M/λ, and a hit needs
// it to cover the margin ln(1/δ)/λ. A small λ allows few checks and needs a large margin, so there are three balances,
// and a young cache draws on the first. Their δs add up to 5%. No m exists unless p > 1 - e^-λ, which `leastChance` ensures.
//
// That proves the bound for similar inputs. Repeats of one input are held to it more loosely: the first go unchecked, their
// margin is phased in, their checks are paid for afterwards, and those checks are too rare for any λ but the last.

const TIERS = [
  { lambda: 0.5, delta: 0.005, leastChance: 0.6 },
  { lambda: 0.15, delta: 0.01, leastChance: 0.25 },
  { lambda: 0.06, delta: 0.035, leastChance: 0.12 },
].map((tier) => ({ ...tier, margin: Math.log(1 / tier.delta) / tier.lambda + 1 }));

type Tier = (typeof TIERS)[number];
const LAST = TIERS.at(-1) as Tier;

export const DEFAULT_MAX_ERROR = 0.02;
export const MILLION = 1_000_000;
/** A long good record must not pay for a long bad one. */
export const BALANCE_CAP = Math.round(4 * LAST.margin * MILLION);
export const NO_CHANGES = TIERS.map(() => 0);

/** A balance with more to spare takes greater risks, which spends the allowance evenly. */
const RISK_PER_SPARE = 0.05;
const MOST_RISK_IN_ERRORS = 8;
const MOST_RISK = 0.5;

const UNCHECKED_REPEATS = 20;
const REPEAT_CHANCE = 0.1;

/** Balances are in millionths of a wrong answer. */
export interface Ledger {
  balances: readonly number[];
  requests: number;
  repeats: number;
}

/** How an earlier answer may be used. */
export interface Offer {
  /** That it is to be checked, and not given. */
  chance: number;
  /** What a balance, counted from 1, must hold. */
  needs: { number: number; balance: number };
  /** It holds only while there have been fewer repeats. */
  mostRepeats?: number;
  /** What each balance loses if it is given, and if its check fails. */
  hitCosts: number[];
  failureCosts: number[];
}

const costOfFailure = ({ lambda }: Tier, chance: number): number =>
  Math.ceil((-Math.log((1 - (1 - chance) * Math.exp(lambda)) / chance) / lambda) * MILLION);

/** For the answer to a similar input, which is wrong with an estimated chance of `risk`. */
export function offerSimilar({ balances }: Ledger, maxError: number, risk: number): Offer | undefined {
  if (risk > Math.min(MOST_RISK, MOST_RISK_IN_ERRORS * maxError)) return undefined;
  const chosen = TIERS.findLastIndex(
    ({ lambda, margin }, index) => risk <= ((balances[index] ?? 0) / MILLION - margin) * lambda * RISK_PER_SPARE,
  );
  const tier = TIERS[chosen];
  if (!tier) return undefined;
  // Checking the riskier ones more often makes each failure cheaper.
  const chance = Math.max(tier.leastChance, Math.sqrt(risk));
  return {
    chance,
    needs: { number: chosen + 1, balance: Math.ceil(tier.margin * MILLION) },
    // Checks as rare as these say nothing to an earlier balance, so it counts the hit as wrong.
    hitCosts: TIERS.map((_, index) => (index < chosen ? MILLION : 0)),
    failureCosts: TIERS.map((other, index) => (index < chosen ? 0 : costOfFailure(other, chance))),
  };
}

/** For the answer to the same input. A cache must be of use from its second request, so the margin is phased in. */
export function offerRepeat({ requests, repeats }: Ledger, maxError: number): Offer {
  const margin = Math.min(LAST.margin, (requests * maxError) / 2);
  const isUnchecked = repeats < UNCHECKED_REPEATS;
  return {
    chance: isUnchecked ? 0 : REPEAT_CHANCE,
    mostRepeats: isUnchecked ? UNCHECKED_REPEATS : undefined,
    needs: { number: TIERS.length, balance: Math.floor(margin * MILLION) },
    hitCosts: NO_CHANGES,
    failureCosts: TIERS.map(() => costOfFailure(LAST, REPEAT_CHANCE)),
  };
}
