import { resolve } from "node:path";
import { API, ModuleKind, SymbolFlags, TypeFlags } from "typescript/sync";
import manifest from "../../package.json" with { type: "json" };

const DIST = resolve("dist");
const isOurs = (symbol) => symbol?.declarations.some(({ path }) => path.toLowerCase().startsWith(DIST.toLowerCase()));
const SIMPLE = TypeFlags.String | TypeFlags.Number | TypeFlags.Null | TypeFlags.Literal;

/**
 * A line for each path that a program can write from an export, with what is found there. `(1)` is a second argument and
 * `()` a result. Types that are not exported have no name here, so they can be renamed freely.
 */
export function describeTypes(): string[] {
  const entries = Object.entries(manifest.exports).filter(([, target]) => target.types);
  const api = new API({ cwd: process.cwd() });
  try {
    const options = { strict: true, module: ModuleKind.NodeNext, types: ["node"] };
    const program = api.createProgram(
      entries.map(([, { types }]) => resolve(types)),
      options,
    );
    const { checker } = program.getProject();
    const [lines, names] = [[], new Map()];
    for (const [path, { types }] of entries) {
      for (const exported of checker.getExportsOfModule(checker.getSymbolOfSourceFile(resolve(types)))) {
        lines.push(`purser${path.slice(1)} exports ${exported.name}`);
        names.set(exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported, exported.name);
      }
    }

    function walk(type, path, above) {
      const symbol = type.getAliasSymbol() ?? type.getSymbol();
      if (above.includes(type.id)) return;
      const next = (part, suffix = "") => walk(part, path + suffix, [...above, type.id]);
      if (above.length > 0 && names.has(symbol) && symbol.flags & SymbolFlags.Type)
        return lines.push(`${path}: ${names.get(symbol)}`);
      if (type.flags & SIMPLE)
        return lines.push(`${path}: ${type.flags & TypeFlags.BooleanLiteral ? "boolean" : checker.typeToString(type)}`);
      if (type.isUnionType() || type.isIntersectionType()) return type.getTypes().map((part) => next(part));
      if (!type.isObjectType()) return;
      // Arrays, promises and the like. Of zod's types, only that they are there.
      if (type.isTypeReference() && !isOurs(symbol)) {
        return symbol?.name.startsWith("Zod") || checker.getTypeArguments(type).map((part) => next(part, "<>"));
      }
      for (const { valueType } of type.getIndexInfos()) next(valueType, "[*]");
      for (const member of type.getProperties().filter((one) => isOurs(one) || one.declarations.length === 0)) {
        const suffix = `.${member.name.replace(/@\d+$/, "")}${member.flags & SymbolFlags.Optional ? "?" : ""}`;
        lines.push(path + suffix);
        next(checker.getTypeOfSymbol(member), suffix);
      }
      for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
        signature.getParameters().map((parameter, index) => next(checker.getTypeOfSymbol(parameter), `(${index})`));
        next(signature.getReturnType(), "()");
      }
    }

    for (const [symbol, name] of names) {
      if (symbol.flags & SymbolFlags.Value) walk(checker.getTypeOfSymbol(symbol), name, []);
      if (symbol.flags & SymbolFlags.Type) walk(checker.getDeclaredTypeOfSymbol(symbol), name, []);
    }
    return lines;
  } finally {
    api.close();
  }
}
