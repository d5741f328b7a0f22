/** Control characters, characters that reorder the text around them, and those that XML cannot hold. */
const unprintable = /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const shortForms: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Escapes control characters as JSON does, so that the text is one line and cannot act on a terminal. */
export function printable(text: string): string {
  return text.replace(
    unprintable,
    (character) => shortForms[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function printableLines(text: string): string {
  return text.split(/\r?\n/).map(printable).join('\n');
}

/** Messages may repeat an argument or an error of the user's own code, and either may hold a connection string. */
export function withoutPasswords(text: string): string {
  return text
    .replace(/(:\/\/[^\s:/]*:).*@/g, '$1***@')
    .replace(/\b(\w*password|pwd)=(?:'[^']*'|[^\s&;]+)/gi, '$1=***');
}
