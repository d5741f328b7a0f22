import { printable } from '../output/printable.js';

/** HTML or SVG that is safe to embed. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | undefined | readonly Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (part === false || part === undefined) return '';
  if (typeof part === 'number') return String(Math.round(part * 10) / 10);
  if (typeof part !== 'string') return part.map(render).join('');
  return printable(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template tag that escapes every part, except one that is `Markup` itself. */
export function markup(strings: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(strings.map((string, index) => string + render(parts[index])).join(''));
}

export const sansSerif = 'system-ui, -apple-system, Segoe UI, Roboto, Helvetica, Arial, sans-serif';
export const monospace = 'ui-monospace, SFMono-Regular, Menlo, Consolas, DejaVu Sans Mono, monospace';

/** The width of a monospace character at 12 pixels. SVG cannot cut text itself, so labels use a font of known width. */
export const characterWidth = 7.3;
