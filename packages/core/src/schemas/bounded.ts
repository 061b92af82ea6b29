// zod collects an issue for each wrong item, so a million wrong items take a gigabyte. Its own `abortEarly` does not
// serve: that goes on after a failed check such as `min`, is ignored by records, and names only one wrong type.
import { z } from "zod";

type Schema = z.core.$ZodType;
type Payload = z.core.ParsePayload;
type Context = z.core.ParseContextInternal;
type Result = Payload | Promise<Payload>;

/** An array or an object that has this many issues has failed, and the rest of it is not looked at. */
const MAX_ISSUES = 1_000;

/** A value of about this many bytes cannot have enough issues to matter, and is parsed by the schema itself. */
const SMALL_BYTES = 2_048;

/** The message of the issue that stands for all that were not looked for. */
export const MANY_MORE = "and many more";

const CONTAINERS = new Set(["array", "tuple", "object", "record", "map", "set"]);
const CHILDREN = "element items rest catchall keyType valueType options left right innerType in out".split(" ");

/** One schema's work on one value. */
interface Visit {
  kind: string;
  issues: Payload["issues"];
  /** How many of `issues` are in `count`. */
  counted: number;
  count: number;
  /** The issues that async items had when they began to wait, and when they had finished. */
  expected: number;
  settled: number;
  /** An intersection forgives one side a key that the other side takes, so a wrong key is not yet a failure. */
  mayForgiveKeys: boolean;
  isCut: boolean;
  /** Of an intersection: the keys that the side which finished first does not know. */
  unknownKeys?: Set<string>;
}

/** zod starts all of a container's children before it awaits any, so one variable serves async schemas too. */
let current: Visit | undefined;

/** For the list of issues of a container with async items: how many more it is sure to get. */
const awaited = new WeakMap<Payload["issues"], number>();

/** A union's issue holds those of each of its options. */
function countOf(issue: object): number {
  const { errors = [] } = issue as { errors?: object[][] };
  return Array.isArray(errors) ? errors.flat().reduce((sum: number, inner) => sum + countOf(inner ?? {}), 1) : 1;
}

/** Whether a container has failed with enough issues. If so it gets a last one, which keeps refinements from running. */
function cutIfFull(visit: Visit, expected: number): boolean {
  if (visit.isCut) return true;
  for (; visit.counted < visit.issues.length; visit.counted++) {
    const issue = visit.issues[visit.counted] as Payload["issues"][number];
    const mayBeForgiven = visit.mayForgiveKeys && issue.code === "invalid_key" && issue.path?.length === 1;
    if (!mayBeForgiven) visit.count += countOf(issue);
  }
  if (visit.count + expected < MAX_ISSUES) return false;
  visit.issues.push({ code: "custom", message: MANY_MORE, input: undefined, continue: false });
  visit.isCut = true;
  return true;
}

function enter(schema: Schema, payload: Payload, context: Context, mayForgiveKeys: boolean): Result {
  const outer = current;
  const [kind, issues] = [schema._zod.def.type, payload.issues];
  current = { kind, issues, counted: 0, count: 0, expected: 0, settled: 0, mayForgiveKeys, isCut: false };
  try {
    return copyOf(schema)._zod.run(payload, context);
  } finally {
    current = outer;
  }
}

function runItem(schema: Schema, payload: Payload, context: Context): Result {
  const container = current as Visit;
  if (cutIfFull(container, container.expected)) return payload;
  // zod ignores the issues of an optional field that is absent.
  const isPresent = payload.value !== undefined;
  const result = enter(schema, payload, context, false);
  if (!(result instanceof Promise)) return result;
  if (isPresent) container.expected += payload.issues.length + (awaited.get(payload.issues) ?? 0);
  if (container.expected > 0) awaited.set(container.issues, container.expected);
  return result.then((done) => {
    if (done.issues.length === 0 || !isPresent) return done;
    // They are counted here because all the items may settle before the container has heard of any.
    if (container.settled >= MAX_ISSUES && cutIfFull(container, container.settled)) return { ...done, issues: [] };
    for (const issue of done.issues) container.settled += countOf(issue);
    return done;
  });
}

/** zod takes quadratic time over the keys that neither side of an intersection knows, and a few of them fail it too. */
function withFewUnknownKeys(intersection: Visit, side: Payload): Payload {
  const issue = side.issues.find(({ code, path }) => code === "unrecognized_keys" && !path?.length);
  if (issue?.code !== "unrecognized_keys") return side;
  const toBoth = issue.keys.filter((key) => intersection.unknownKeys?.has(key));
  intersection.unknownKeys ??= new Set(issue.keys);
  if (toBoth.length > MAX_ISSUES) Object.assign(issue, { keys: toBoth.slice(0, MAX_ISSUES) });
  return side;
}

function runInner(schema: Schema, payload: Payload, context: Context): Result {
  const outer = current;
  // After an `await` it is not known what lies above.
  const result = enter(schema, payload, context, !outer || outer.kind === "intersection" || outer.mayForgiveKeys);
  if (outer?.kind !== "intersection" || outer.mayForgiveKeys) return result;
  const trim = (side: Payload): Payload => withFewUnknownKeys(outer, side);
  return result instanceof Promise ? result.then(trim) : trim(result);
}

/** A schema that is `schema` in all but how it runs. Its copy is made on first use, so a recursive one is no trouble. */
function standIn(schema: Schema, run: typeof runItem): Schema {
  const value = (payload: Payload, context: Context): Result => run(schema, payload, context);
  return Object.create(schema, { _zod: { value: Object.create(schema._zod, { run: { value } }) } });
}

function withStandIns(schema: Schema): Schema {
  const definition = schema._zod.def as Schema["_zod"]["def"] & Record<string, unknown>;
  const run = CONTAINERS.has(definition.type) ? runItem : runInner;
  if (definition.type === "lazy") return standIn((schema as z.core.$ZodLazy)._zod.innerType, run);
  const replace = (child: unknown): unknown => (child instanceof z.core.$ZodType ? standIn(child, run) : child);
  const changes: Record<string, unknown> = {};
  for (const name of CHILDREN) {
    const child = definition[name];
    if (child) changes[name] = Array.isArray(child) ? child.map(replace) : replace(child);
  }
  if (definition.type === "object") {
    const shape = definition.shape as Record<PropertyKey, unknown>;
    changes.shape = Object.fromEntries(Reflect.ownKeys(shape).map((key) => [key, replace(shape[key])]));
  }
  if (Object.keys(changes).length === 0) return schema;
  return z.core.clone(schema, z.core.util.mergeDefs(definition, changes), { parent: true });
}

const copies = new WeakMap<Schema, Schema>();

function copyOf(schema: Schema): Schema {
  if (!copies.has(schema)) copies.set(schema, withStandIns(schema));
  return copies.get(schema) as Schema;
}

function isSmall(value: unknown): boolean {
  let bytes = 0;
  function fits(item: unknown): boolean {
    bytes += typeof item === "string" ? item.length + 4 : 4;
    if (bytes > SMALL_BYTES) return false;
    if (Array.isArray(item)) return item.length < SMALL_BYTES && item.every(fits);
    if (item instanceof Map || item instanceof Set) return false;
    return !z.core.util.isPlainObject(item) || Object.keys(item).every((key) => fits(key) && fits(item[key]));
  }
  return fits(value);
}

/** Runs a schema with zod's own verdict and output, but gives up on a value that has proved wrong many times over. */
export function runBounded(schema: Schema, value: unknown, context: Context): Result {
  const payload = { value, issues: [] };
  return isSmall(value) ? schema._zod.run(payload, context) : enter(schema, payload, context, false);
}
