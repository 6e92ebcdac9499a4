import { BarChart, LineChart, ScatterChart } from 'echarts/charts';
import { GridComponent, MarkLineComponent } from 'echarts/components';
import { getInstanceByDom, init, use } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import { html } from 'lit-html';
import { guard } from 'lit-html/directives/guard.js';
import { ref } from 'lit-html/directives/ref.js';

use([BarChart, LineChart, ScatterChart, GridComponent, MarkLineComponent, SVGRenderer]);

// It reads well on both the light and the dark page.
export const GREY = '#7d8596';
const HEIGHT = 190;

interface Axis {
  title: string;
  format(value: number): string;
  /** Where no value can be larger. */
  max?: number;
}

const axisOptions = (axis: Axis | undefined, nameGap: number) => ({
  type: 'value',
  show: axis !== undefined,
  name: axis?.title,
  max: axis?.max,
  scale: true,
  nameLocation: 'middle',
  nameGap,
  nameTextStyle: { color: GREY },
  splitNumber: 3,
  axisLabel: { color: GREY, formatter: axis?.format, hideOverlap: true },
  splitLine: { lineStyle: { color: `${GREY}33` } },
});

function chartIn(node: HTMLElement) {
  const known = getInstanceByDom(node);
  if (known) return known;
  // It is not in the page yet, and gets its width when it is.
  const made = init(node, null, { renderer: 'svg', width: 300, height: HEIGHT });
  const observer = new ResizeObserver(() => {
    if (node.isConnected) return made.resize({ width: node.clientWidth });
    observer.disconnect();
    made.dispose();
  });
  observer.observe(node);
  return made;
}

export function chart(id: string, label: string, series: object[], x: Axis, y?: Axis) {
  const draw = (node?: Element) =>
    node &&
    chartIn(node as HTMLElement).setOption(
      {
        animation: false,
        color: ['#5b7cf0'],
        grid: { left: y ? 66 : 16, right: 28, top: 10, bottom: 42 },
        xAxis: axisOptions(x, 26),
        yAxis: { ...axisOptions(y, 52), scale: y !== undefined },
        series,
      },
      true,
    );
  return html`<div id=${id} class="chart" role="img" aria-label=${label} ${guard([JSON.stringify(series)], () => ref(draw))}></div>`;
}
