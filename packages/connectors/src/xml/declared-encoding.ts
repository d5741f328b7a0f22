/** The encoding that the first bytes of an XML document declare, by a byte order mark or in `<?xml ... ?>`. */
export function declaredEncoding(head: Buffer): string | undefined {
  const text = head.toString('latin1');
  if (/^(?:\xff\xfe|<\0)/.test(text)) return 'utf-16le';
  if (/^(?:\xfe\xff|\0<)/.test(text)) return 'utf-16be';
  const label = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']/.exec(text)?.[1];
  // A declaration that reads as ASCII is not in UTF-16, though .NET often says so.
  return label && !/^utf-?(?:8|16)/i.test(label) ? label : undefined;
}
