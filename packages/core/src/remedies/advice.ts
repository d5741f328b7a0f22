import type { Remedy } from './remedy.js';
import { codeWording, type RemedyWording, wordRemedy } from './wording.js';

/** A message in the library's wording, with the remedies that it names. A `RedError` has this shape. */
export interface Advice {
  readonly message: string;
  readonly remedies: readonly Remedy[];
}

type Part = string | number | Remedy | Advice;

/**
 * Builds a message that names remedies. A part may be another such message.
 *
 * @example advise`It is held. Pass ${remedy.option('force', true)}.`
 */
export function advise(text: TemplateStringsArray, ...parts: readonly Part[]): Advice {
  return joinAdvice(
    text.flatMap((piece, index) => [piece, parts[index] ?? '']),
    '',
  );
}

export function joinAdvice(parts: readonly Part[], separator: string): Advice {
  const all = parts.map(toAdvice);
  return {
    message: all.map(({ message }) => message).join(separator),
    remedies: all.flatMap(({ remedies }) => remedies),
  };
}

function toAdvice(part: Part): Advice {
  if (typeof part !== 'object') return { message: String(part), remedies: [] };
  return 'message' in part ? part : { message: wordRemedy(part, codeWording), remedies: [part] };
}

/** Rewrites an error's message for another interface, such as a command line. Only its remedies' phrases change. */
export function reword({ message, remedies }: Advice, wording: RemedyWording): string {
  const byPhrase = new Map(remedies.map((remedy) => [wordRemedy(remedy, codeWording), remedy]));
  let text = message;
  for (const [phrase, remedy] of byPhrase) text = text.replaceAll(phrase, () => wordRemedy(remedy, wording));
  return text;
}
