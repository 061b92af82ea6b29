// A seccomp filter, beside the library's. https://docs.kernel.org/userspace-api/seccomp_filter.html

/**
 * With the first five a command could hold memory that belongs to no process, where it would not be counted.
 * The rest reach the kernel's keyrings, which it inherits from the worker.
 */
const DENIED = {
  memfd_create: { x64: 319, arm64: 279 },
  memfd_secret: { x64: 447, arm64: 447 },
  shmget: { x64: 29, arm64: 194 },
  msgget: { x64: 68, arm64: 186 },
  semget: { x64: 64, arm64: 190 },
  add_key: { x64: 248, arm64: 217 },
  request_key: { x64: 249, arm64: 218 },
  keyctl: { x64: 250, arm64: 219 },
};
const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };
const X32_CALLS = 0x40000000;
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [NUMBER_OFFSET, ARCH_OFFSET] = [0, 4];
/** Programs take ENOSYS for an old kernel, and do without. */
const [ALLOW, ENOSYS] = [0x7fff0000, 0x00050000 + 38];

export type Architecture = keyof typeof AUDIT_ARCH;
export const isSupported = (arch: string): arch is Architecture => arch in AUDIT_ARCH;

function instruction(code: number, operand: number, skipIfTrue = 0, skipIfFalse = 0): Buffer {
  const bytes = Buffer.from([code, 0, skipIfTrue, skipIfFalse, 0, 0, 0, 0]);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}

export function syscallFilter(arch: Architecture): Buffer {
  const refuse = instruction(RETURN, ENOSYS);
  return Buffer.concat([
    instruction(LOAD, ARCH_OFFSET),
    instruction(IF_EQUAL, AUDIT_ARCH[arch], 1),
    refuse,
    instruction(LOAD, NUMBER_OFFSET),
    instruction(IF_AT_LEAST, X32_CALLS, 0, 1),
    refuse,
    ...Object.values(DENIED).flatMap((numbers) => [instruction(IF_EQUAL, numbers[arch], 0, 1), refuse]),
    instruction(RETURN, ALLOW),
  ]);
}
