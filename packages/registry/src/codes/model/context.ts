import { compareText } from '@red/core/internal';

/** Where a source value comes from, such as `{ domain: 'de', system: 'crm' }`. */
export type Context = Readonly<Record<string, string>>;

/** A context, or a string as a short form of `{ domain }`. */
export type ContextInput = string | Context | undefined;

export function contextOf(input: ContextInput): Context {
  return typeof input === 'string' ? { domain: input } : { ...input };
}

/** The context as JSON with sorted keys, so that equal contexts give equal text. */
export function contextKey(context: Context): string {
  return JSON.stringify(Object.fromEntries(Object.entries(context).sort(([a], [b]) => compareText(a, b))));
}

/** True if `specific` has every property of `general`. For example, `{ a: '1' }` covers `{ a: '1', b: '2' }`. */
export function covers(general: Context, specific: Context): boolean {
  for (const aspect in general) if (specific[aspect] !== general[aspect]) return false;
  return true;
}

/** The most general context that both cover, unless they contradict each other. */
export function overlap(left: Context, right: Context): Context | undefined {
  const both = { ...left, ...right };
  return covers(left, both) ? both : undefined;
}
