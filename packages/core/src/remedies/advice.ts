import type { Remedy } from './remedy.js';
import { codeWording, type RemedyWording, wordRemedy } from './wording.js';

/** A message that is worded for code, with the remedies that it names. A `RedError` is one. */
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

/** The message for another interface. Only the phrases of its own remedies change. */
export function reword({ message, remedies }: Advice, wording: RemedyWording): string {
  const byPhrase = new Map(remedies.map((remedy) => [wordRemedy(remedy, codeWording), remedy]));
  let text = message;
  for (const [phrase, remedy] of byPhrase) text = text.replaceAll(phrase, () => wordRemedy(remedy, wording));
  return text;
}
