const target = /[\s,]*<([^>]*)>/y;
const parameter = /\s*;\s*([^\s=;,]*)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"|([^;,"]*)))?/y;

interface Link {
  readonly target: string;
  /** The names are in lower case. If a parameter repeats, the first one counts. */
  readonly parameters: ReadonlyMap<string, string>;
}

/** The links of a Link header as RFC 8288 defines it, or undefined if the text is not valid. */
export function parseLinkHeader(text: string): Link[] | undefined {
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  const links: Link[] = [];
  for (let link = take(target); link; link = take(target)) {
    const parameters = new Map<string, string>();
    for (let match = take(parameter); match; match = take(parameter)) {
      const [, name = '', quoted, token = ''] = match;
      if (!parameters.has(name.toLowerCase()))
        parameters.set(name.toLowerCase(), quoted?.replace(/\\(.)/g, '$1') ?? token.trim());
    }
    links.push({ target: (link[1] as string).trim(), parameters });
  }
  return /^[\s,]*$/.test(text.slice(at)) ? links : undefined;
}

/** The target of the `next` link of the page at `url`. A link with an `anchor` may be about another page. */
export function nextLink(links: readonly Link[], url: URL): string | undefined {
  const isAboutPage = (anchor: string): boolean =>
    URL.canParse(anchor, url.href) && new URL(anchor, url).href === url.href;
  return links.find(
    ({ parameters }) =>
      /(?:^|\s)(?:https?:\/\/www\.iana\.org\/assignments\/relation\/)?next(?:\s|$)/i.test(
        parameters.get('rel') ?? '',
      ) && isAboutPage(parameters.get('anchor') ?? ''),
  )?.target;
}
