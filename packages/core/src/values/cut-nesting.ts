/** Far past what RED accepts, and few enough levels to parse in little memory. */
const deepestKept = 100_000;

/**
 * JSON text with whatever lies absurdly deep left out, since each level costs a parser many times its two bytes. What
 * was too deep still is, and the rest of a record can be read.
 */
export function cutNesting(text: string): string {
  if (text.length < 10 * deepestKept) return text;
  let [kept, from, depth, inString] = ['', 0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if ((character === '[' || character === '{') && ++depth === deepestKept)
      kept += text.slice(from, index + 1);
    else if ((character === ']' || character === '}') && depth-- === deepestKept) from = index;
  }
  return depth >= deepestKept ? kept : kept + text.slice(from);
}
