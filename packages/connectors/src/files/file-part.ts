interface PartOptions {
  readonly sheet?: string | number | undefined;
  readonly path?: string | undefined;
}

/** One file can hold several deliveries. This names the one that the options choose, such as `sheet "March"`. */
export function filePartOf({ sheet, path }: PartOptions): string | undefined {
  if (sheet !== undefined) return `sheet ${JSON.stringify(sheet)}`;
  return path === undefined ? undefined : `path ${path}`;
}
