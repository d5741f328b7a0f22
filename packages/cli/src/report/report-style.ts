import { markup, monospace, sansSerif } from '../pictures/markup.js';

export const reportStyle = markup`<style>
:root {
  color-scheme: light dark;
  --page: #f4f6f8; --card: #fff; --line: #e1e6eb; --text: #1f2933; --faint: #5f6b7a;
  --good: #23854d; --warn: #b26a00; --bad: #c9303f; --blue: #2f72c0; --violet: #7c4dc4; --grey: #7b8794;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12171d; --card: #1b222b; --line: #2f3945; --text: #e4e9ef; --faint: #9aa7b5;
    --good: #4cc282; --warn: #f0ad3d; --bad: #f47683; --blue: #6aa9f0; --violet: #b592f0; --grey: #8d99a6;
  }
}
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 ${sansSerif} }
main { max-width: 1140px; margin: auto; padding: 32px 20px 48px }
h1 { margin: 0; font-size: 24px }
h2 { margin: 0 0 12px; font-size: 17px }
h3 { margin: 24px 0 4px; font-size: 14px }
p { margin: 4px 0 0; color: var(--faint) }
section, .tiles div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 18px 22px }
section { margin-top: 16px }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 16px; margin-top: 20px }
.tiles div { color: var(--faint) }
.tiles b { display: block; font-size: 26px; line-height: 1.25; color: var(--tone, var(--text)) }
.scrolls { overflow-x: auto }
table { width: 100%; min-width: 640px; border-collapse: collapse }
th { color: var(--faint); font-size: 12px; font-weight: 600; text-align: left; white-space: nowrap }
th, td { padding: 7px 16px 7px 0; border-bottom: 1px solid var(--line); vertical-align: top }
tr:last-child td { border: 0 }
td { overflow-wrap: break-word }
.name { display: block; min-width: 90px; max-width: 210px; overflow-wrap: anywhere }
#status .name { max-width: 420px }
time, .badge { white-space: nowrap; font-variant-numeric: tabular-nums }
.badge { padding: 2px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; color: var(--tone);
  background: color-mix(in srgb, var(--tone) 13%, transparent) }
.done, .up-to-date, .idle { --tone: var(--good) }
.held, .late, .missing-dates, .files-waiting, .stale, .blocked { --tone: var(--warn) }
.failed { --tone: var(--bad) }
.running, .due, .table { --tone: var(--blue) }
.reversed, .mart { --tone: var(--violet) }
.skipped, .source { --tone: var(--grey) }
.work { --tone: var(--good) }
.share { display: flex; align-items: center; gap: 8px; width: 200px }
.share i { height: 10px; min-width: 2px; border-radius: 2px; background: var(--warn) }
.legend { display: flex; flex-wrap: wrap; gap: 4px 18px; margin-top: 8px; font-size: 12px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--tone) }
svg { display: block }
.chart { min-width: 760px }
.chart text { fill: var(--faint); font-size: 12px }
.chart rect { fill: var(--tone) }
.grid { stroke: var(--line) }
.node rect { stroke: var(--tone); fill: color-mix(in srgb, var(--tone) 12%, var(--card)) }
.node text { fill: var(--text); font: 12px ${monospace} }
.edge { fill: none; stroke: var(--grey); stroke-width: 1.3 }
.referred { stroke-dasharray: 4 4 }
marker path { fill: var(--grey) }
@media print { section { break-inside: avoid } }
</style>`;
