import { z } from "zod";

/** A page ends early once its items come to this. */
const PAGE_BYTES = 4 * 1024 * 1024;

/** A whole number in a query. `Number` alone would take an empty value for 0. */
export function fromDigits<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((text) => (typeof text === "string" && /^\d+$/.test(text) ? Number(text) : text), schema);
}

export const positionSchema = z.string().regex(/^\d{1,15}$/, "expected a cursor that this route gave");

export const pageQuery = z.strictObject({
  after: positionSchema.optional().describe("The `cursor` of the page before."),
  limit: fromDigits(z.int().min(1).max(500)).prefault(100),
});

export interface Page<Item> {
  items: Item[];
  cursor: string | null;
  more: boolean;
}

type PageShape<Item> = { [Field in keyof Page<Item>]: z.ZodType<Page<Item>[Field]> };

export function pageSchema<Item>(item: z.ZodType<Item>): z.ZodObject<PageShape<Item>> {
  return z.object({
    items: z.array(item),
    cursor: z.string().nullable().describe("Pass it as `after` for the next page, or for what is added later."),
    more: z
      .boolean()
      .describe("Whether there is more now. If so this page is full, unless a search of a memory ran out of time."),
  });
}

interface Paging<Item> {
  after?: string;
  limit: number;
  /** Default: the item's position, counted on from `after`. */
  cursorOf?(item: Item): string;
}

/** The start of `rest`, which holds what follows `after`. Filter `rest` first, so that the page is full. */
export async function takePage<Item>(
  rest: AsyncIterable<Item> | Iterable<Item>,
  { after, limit, cursorOf }: Paging<Item>,
): Promise<Page<Item>> {
  const page: Page<Item> = { items: [], cursor: after ?? null, more: false };
  let bytes = 0;
  for await (const item of rest) {
    if (page.items.length === limit || bytes >= PAGE_BYTES) return { ...page, more: true };
    page.items.push(item);
    page.cursor = cursorOf?.(item) ?? String(Number(after ?? 0) + page.items.length);
    bytes += Buffer.byteLength(JSON.stringify(item));
  }
  return page;
}
