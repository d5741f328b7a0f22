/** Far deeper than RED accepts, but still cheap to parse. */
const maxDepth = 100_000;

/**
 * Removes the levels of JSON text below `maxDepth`, because each level costs a parser far more memory than its two
 * bytes. The value is still rejected as too deep, and the rest of its record can be read.
 */
export function cutNesting(text: string): string {
  if (text.length < 10 * maxDepth) return text;
  let [kept, from, depth, inString] = ['', 0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if ((character === '[' || character === '{') && ++depth === maxDepth)
      kept += text.slice(from, index + 1);
    else if ((character === ']' || character === '}') && depth-- === maxDepth) from = index;
  }
  return depth >= maxDepth ? kept : kept + text.slice(from);
}
