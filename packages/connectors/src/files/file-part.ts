/** Names the part of a file that a reader's options choose, where a file can hold several deliveries. */
export function filePartOf({
  sheet,
  path,
}: {
  readonly sheet?: string | number | undefined;
  readonly path?: string | undefined;
}): string | undefined {
  if (sheet !== undefined) return `sheet ${JSON.stringify(sheet)}`;
  return path === undefined ? undefined : `path ${path}`;
}
