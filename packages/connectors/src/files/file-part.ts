interface PartOptions {
  readonly entry?: string | undefined;
  readonly sheet?: string | number | undefined;
  readonly path?: string | undefined;
}

/** One file can hold several deliveries. This names the one that the options choose, such as `sheet "March"`. */
export function filePartOf({ entry, sheet, path }: PartOptions): string | undefined {
  const parts = [
    entry !== undefined && `entry ${JSON.stringify(entry)}`,
    sheet !== undefined && `sheet ${JSON.stringify(sheet)}`,
    path !== undefined && `path ${path}`,
  ];
  return parts.filter(Boolean).join(', ') || undefined;
}
