// What lets the example run with no API key.
import type { ModelEntry } from "purser";
import type { CommandResult } from "purser/sandbox";
import { scriptedModel } from "purser/testing";

/** Adds up the last column of numbers for each value of the first column of words. It refuses what it would have to guess at. */
export const SCRIPT = String.raw`import csv, re, sys, unicodedata
from collections import Counter
from decimal import Decimal
from html import escape

MOST_BARS = 30

def rows_by(delimiter):
    reader = csv.reader(lines, delimiter=delimiter)
    return [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader if "".join(row).strip()]

try:
    lines = open("data.csv", encoding="utf-8-sig", newline="").readlines()
    if any("\0" in line for line in lines):
        raise UnicodeError
    delimiter = max(";\t|,", key=lambda one: sum(len(row) > 1 for _, row in rows_by(one)))
    rows = rows_by(delimiter)
except UnicodeError:
    sys.exit("The file is not UTF-8 text. Save it as CSV in UTF-8.")
except csv.Error as error:
    sys.exit(f"The file is not CSV: {error}.")

# Titles above the header fill only one cell.
while rows and sum(map(bool, rows[0][1])) < 2:
    rows.pop(0)
if len(rows) < 2:
    sys.exit("The file needs a header of two or more columns, and a row below it.")
(header_line, header), *rows = rows
named = [at for at, name in enumerate(header) if name]
mostly = lambda pattern, at: 2 * sum(bool(re.match(pattern, row[at])) for _, row in rows if at < len(row)) >= len(rows)
# Dates and times are not amounts.
last = ([at for at in named if mostly(r"\W*\d(?!\d*[-/:]\d)", at)] or named)[-1]
others = [at for at in named if at != last]
first = ([at for at in others if mostly(r"\W*[^\W\d]", at)] or others)[0]
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?"
if re.fullmatch(NUMBER, header[last]):
    sys.exit(f"Line {header_line} ends in a number, so it is not a header. Add a line that names the columns.")

totals, spellings = Counter(), {}
for line, row in rows:
    if len(row) <= max(first, last) or any(row[named[-1] + 1:]):
        sys.exit(f"Line {line} does not have the columns of the header on line {header_line}. Mend or remove it.")
    label, value = row[first], row[last]
    if not label or re.fullmatch(r"(grand |sub)?totals?:?", label, re.I):
        sys.exit(f"Line {line} has {label!r} as its {header[first]}. Name it, or remove the line if it is a total.")
    may_be_thousands = delimiter != "," and re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}", value)
    if may_be_thousands or not re.fullmatch(NUMBER, value):
        sys.exit(f"Line {line} has {value!r} as its {header[last]}. Write plain numbers such as 1234.5, with commas between columns.")
    key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    totals[spellings.setdefault(key, label)] += Decimal(value)

bars = totals.most_common(MOST_BARS)
title = f"{header[last]} by {header[first]}"
if len(totals) > MOST_BARS:
    title += f" (the largest {MOST_BARS} of {len(totals)})"
low, high = min(0, bars[-1][1]), max(0, bars[0][1])
x = lambda value: 200 + 420 * (value - low) / (high - low or 1)
text = lambda words: escape("".join(c for c in words if c.isprintable()))
svg = [f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{60 + 28 * len(bars)}" font-family="sans-serif" font-size="14">',
       f'<rect width="100%" height="100%" fill="white"/><text x="20" y="28" font-weight="bold">{text(title)}</text>']
print(title)
for at, (label, total) in enumerate(bars):
    y, (left, right) = 46 + 28 * at, sorted([x(0), x(total)])
    svg += [f'<text x="190" y="{y + 15}" text-anchor="end">{text(label[:24])}</text>',
            f'<rect x="{left:.1f}" y="{y}" width="{right - left:.1f}" height="20" fill="#3b6ea5"/>',
            f'<text x="{right + 6:.1f}" y="{y + 15}">{total.normalize():,f}</text>']
    print(f"{label}: {total.normalize():,f}")
open("chart.svg", "w", encoding="utf-8").write("\n".join(svg + ["</svg>"]))
`;

const CALLS = [
  { name: "write_file", args: { path: "chart.py", text: SCRIPT } },
  { name: "run_command", args: { command: "python3 chart.py" } },
];

/** Not a model: whatever it is asked, it writes one script, runs it, and repeats what that printed. */
export const standIn: ModelEntry = {
  price: { input: 1, output: 5 },
  model: scriptedModel(({ messages }) => {
    const results = messages.flatMap((message) => (message.role === "tool" ? message.content : []));
    const next = CALLS[results.length];
    if (next) return { toolCalls: [next] };
    const result = results.at(-1)?.result;
    return { text: (result as CommandResult).output?.trim() || JSON.stringify(result) };
  }),
};
