import { advise, remedy } from '@red/core/internal';
import { type Page, unexpectedPage } from './read-page.js';

const target = /[\s,]*<([^>]*)>/y;
const parameter = /\s*;\s*([^\s=;,]*)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"|([^;,"]*)))?/y;
const isNext = /(?:^|\s)(?:https?:\/\/www\.iana\.org\/assignments\/relation\/)?next(?:\s|$)/i;

/** The target of the `next` link in a page's Link header, as RFC 8288 defines it. */
export function linkInHeader({ label, url, headers }: Page): string | undefined {
  const text = headers.get('link') ?? '';
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  let next: string | undefined;
  for (let link = take(target); link; link = take(target)) {
    const parameters: Record<string, string> = {};
    for (let match = take(parameter); match; match = take(parameter)) {
      const [, name = '', quoted, token = ''] = match;
      // If a parameter repeats, the first one counts.
      parameters[name.toLowerCase()] ??= quoted?.replace(/\\(.)/g, '$1') ?? token.trim();
    }
    // A link with an `anchor` may be about another page.
    const { rel = '', anchor = '' } = parameters;
    const isAboutPage = URL.canParse(anchor, url.href) && new URL(anchor, url).href === url.href;
    if (isNext.test(rel) && isAboutPage) next ??= link[1]?.trim();
  }
  if (/^[\s,]*$/.test(text.slice(at))) return next;
  const advice = advise`Choose another ${remedy.setting('paging')}`;
  throw unexpectedPage(label, 'its Link header cannot be read', advice);
}
