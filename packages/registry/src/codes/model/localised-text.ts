import { compareText } from '@red/core/internal';

/** A text by language tag. */
export type LocalisedText = Readonly<Record<string, string>>;

/** The tag for a text given without a language. */
export const anyLanguage = 'und';

/** Tries each language and its shorter tags (`de-CH`, then `de`), the text without language, and then any. */
export function pickText(texts: LocalisedText, languages: readonly string[]): string | undefined {
  const order = [...languages.flatMap(withShorterTags), anyLanguage, ...Object.keys(texts).sort(compareText)];
  const found = order.find((tag) => Object.hasOwn(texts, tag));
  return found && texts[found];
}

function withShorterTags(tag: string): string[] {
  const parts = tag.split('-');
  return parts.map((_, dropped) => parts.slice(0, parts.length - dropped).join('-'));
}
