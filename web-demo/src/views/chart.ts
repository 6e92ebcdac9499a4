import { BarChart, LineChart } from 'echarts/charts';
import { GridComponent, MarkLineComponent } from 'echarts/components';
import { getInstanceByDom, init, use } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import { byId } from '../dom';

use([BarChart, LineChart, GridComponent, MarkLineComponent, SVGRenderer]);

// These read well on both the light and the dark page.
export const GREY = '#7d8596';

export function draw(
  id: string,
  series: object,
  x: (value: number) => string,
  y?: (value: number) => string,
): void {
  const node = byId(id);
  let chart = getInstanceByDom(node);
  if (!chart) {
    chart = init(node, null, { renderer: 'svg' });
    new ResizeObserver(() => chart?.resize()).observe(node);
  }
  const axis = (formatter?: (value: number) => string) => ({
    type: 'value',
    splitNumber: 3,
    axisLabel: { color: GREY, formatter, hideOverlap: true },
    splitLine: { lineStyle: { color: `${GREY}33` } },
  });
  chart.setOption(
    {
      animation: false,
      color: ['#5b7cf0'],
      grid: { left: y ? 48 : 16, right: 24, top: 10, bottom: 26 },
      xAxis: axis(x),
      yAxis: {
        ...axis(y),
        show: y !== undefined,
        min: y && (({ min }: { min: number }) => Math.floor(50 * min - 1) / 50),
      },
      series,
    },
    true,
  );
}
