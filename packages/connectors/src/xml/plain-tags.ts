// saxen takes only ASCII in names, and no space around the `=` of an attribute. XML allows both, so such tags are rewritten.

const marker = '_.-u';
const wideName = /[^\0-\x7f](?:(?<=<[\w.:/-]*[\s\S])|[\w.:-]*=)/;
const spacedEquals = /=(?:(?<=\s=)\s*|\s+)["']/;
const markup =
  /<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|<!--[\s\S]*?(?:-->|$)|<\?[\s\S]*?(?:\?>|$)|<[^<>"']*(?:(?:"[^"<]*"|'[^'<]*')[^<>"']*){0,2000}/g;

export function needsPlainTags(text: string, isAscii: boolean): boolean {
  return (!isAscii && wideName.test(text)) || (text.includes('=') && spacedEquals.test(text));
}

/** `text` must not begin within a tag, a comment or a CDATA section. Its number of lines stays the same. */
export function withPlainTags(text: string): string {
  return text.replace(markup, (tag) =>
    tag[1] === '!' || tag[1] === '?' ? tag : tag.replace(/"[^"]*"|'[^']*'|[^"']+/g, plainPart),
  );
}

function plainPart(part: string): string {
  if (part[0] === '"' || part[0] === "'") return part;
  const ascii = part.replace(
    /[^\0-\x7f]/g,
    (unit) => marker + unit.charCodeAt(0).toString(16).padStart(4, '0'),
  );
  const equals = ascii.indexOf('=');
  if (equals < 0 || ascii.slice(equals + 1).trim() !== '') return ascii;
  const before = ascii.slice(0, equals).trimEnd();
  const name = before.split(/\s/).at(-1) as string;
  return `${before.slice(0, before.length - name.length)}${ascii.slice(before.length).replace('=', '')}${name}=`;
}

export function originalName(name: string): string {
  if (!name.includes(marker)) return name;
  return name.replace(/_\.-u([\da-f]{4})/g, (_, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
}
