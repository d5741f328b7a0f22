import { compareText } from '@red/core/internal';

/** Where a source value comes from, such as `{ domain: 'de', system: 'crm' }`. */
export type Context = Readonly<Record<string, string>>;

/** Text alone names the business domain. */
export type ContextInput = string | Context | undefined;

export function contextOf(input: ContextInput): Context {
  return typeof input === 'string' ? { domain: input } : { ...input };
}

/** Equal for equal contexts, and readable. */
export function contextKey(context: Context): string {
  return JSON.stringify(Object.fromEntries(Object.entries(context).sort(([a], [b]) => compareText(a, b))));
}

/** Whether `specific` says all that `general` says. */
export function covers(general: Context, specific: Context): boolean {
  for (const aspect in general) if (specific[aspect] !== general[aspect]) return false;
  return true;
}

/** The most general context that both cover, unless they contradict each other. */
export function overlap(left: Context, right: Context): Context | undefined {
  const both = { ...left, ...right };
  return covers(left, both) ? both : undefined;
}
