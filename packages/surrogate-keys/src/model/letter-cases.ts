/** The lower case of each capital letter that another case of these texts could have. It is the same in every locale. */
export function lowerCases(texts: readonly string[]): Map<string, string> {
  const letters = [...new Set(texts.join(''))].map((letter) => [letter.toUpperCase(), letter] as const);
  const pairs = letters.flatMap(([upper, letter]): [string, string][] => {
    const lower = upper.toLowerCase();
    return [upper, letter].map((each) => [each, lower]);
  });
  // Some letters have another case only as several, such as ß.
  return new Map(pairs.filter(([from, to]) => from !== to && [...from, ...to].length === 2));
}

export function inLowerCase(text: string, cases: ReadonlyMap<string, string>): string {
  return Array.from(text, (letter) => cases.get(letter) ?? letter).join('');
}
