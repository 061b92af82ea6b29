import { count } from "../format.js";
import { FormError } from "./draft.js";

const MAX_FILES = 100;

/** A browser takes a file's type from the system, which often has none for these, or takes CSV for Excel's. */
const TEXT_TYPES: Record<string, string> = { md: "text/markdown", csv: "text/csv", log: "text/plain" };

interface Attached {
  data: string;
  mediaType: string;
  filename: string;
}

const refusal = (detail: string): FormError => new FormError([{ path: ["files"], detail }]);

function attach(file: File): Promise<Attached> {
  const [, extension = ""] = /\.(md|csv|log)$/i.exec(file.name) ?? [];
  const mediaType = TEXT_TYPES[extension.toLowerCase()] ?? (file.type || "application/octet-stream");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ data: String(reader.result).split(";base64,")[1] ?? "", mediaType, filename: file.name });
    reader.onerror = () => reject(refusal(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}

/** The files of the input named `files`, as a start takes them. Too many or too large are refused before any is read. */
export async function filesIn(fields: FormData, maxBytes: number): Promise<Attached[] | undefined> {
  // An input with nothing chosen gives one file with no name.
  const files = (fields.getAll("files") as File[]).filter(({ name }) => name);
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (files.length > MAX_FILES) throw refusal(`A run takes up to ${MAX_FILES} files. Choose fewer.`);
  if (bytes > maxBytes)
    throw refusal(
      `These have ${count(bytes)} bytes, and the limit is ${count(maxBytes)}. Choose less, or raise limits.artifactBytes.`,
    );
  return files.length > 0 ? Promise.all(files.map(attach)) : undefined;
}
