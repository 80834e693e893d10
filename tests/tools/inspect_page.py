"""Opens a report in headless Chromium, and prints what the browser makes of it as NAME=VALUE lines.

inspect_page.py PAGE light|dark|print [WIDTH]
"""
import fcntl
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

FACTS = """(() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).map(value => ((value / 255 + .055) / 1.055) ** 2.4)
      .reduce((sum, value, i) => sum + value * [.2126, .7152, .0722][i], 0);
  const behind = element => channels(getComputedStyle(element).backgroundColor)[3] === 0
      ? behind(element.parentElement) : getComputedStyle(element).backgroundColor;
  const contrast = element => {
    const pair = [light(getComputedStyle(element).color), light(behind(element))];
    return (Math.max(...pair) + .05) / (Math.min(...pair) + .05);
  };
  const clipped = text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return box.width && (box.left < frame.left - 2 || box.right > frame.right + 2 ||
                         box.top < frame.top - 2 || box.bottom > frame.bottom + 2);
  };
  return {
    sections: all('section').map(section => section.id).join(' '),
    verdict: document.querySelector('#verdict strong').innerText,
    scheme: light(behind(document.body)) > .5 ? 'light' : 'dark',
    faint: all('p, td, th, b, span, small, strong, a, figcaption').filter(text => contrast(text) < 4.5).length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    clipped: all('svg text').filter(clipped).map(text => text.textContent).join(' '),
    active: all('script, img, iframe, object, link, [onload], [onerror], a:not([href^="#"])').length,
    legend: all('#sweeps .legend li').map(item => item.innerText).join('|'),
    bands: all('.band').length,
    accused: [...new Set(all('.accused').map(name => name.textContent))].join(' '),
    hosts: all('#topology h3').map(title => title.firstChild.data.trim()).join('|'),
    tip: all('.tip').filter(tip => tip.getBoundingClientRect().width)
        .flatMap(tip => [...tip.querySelectorAll('text')].map(text => text.textContent)).join('|'),
    text: document.body.innerText.replace(/\\s+/g, ' '),
  };
})()"""

POINT_AT_FIRST_SIZE = """(() => {
  const column = document.querySelector('.hover > rect');
  if (!column) return null;
  column.scrollIntoView({block: 'center'});
  const box = column.getBoundingClientRect();
  return {x: box.x + box.width / 2, y: box.y + box.height / 2};
})()"""


class Browser:
    """Speaks the DevTools protocol over a pair of pipes, so no port is opened."""

    def __init__(self, profile):
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (its_input, its_output)]
        flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
            --disable-component-update --disable-sync --remote-debugging-pipe""".split()
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [shutil.which("chromium"), *flags, f"--user-data-dir={profile}", "about:blank"], close_fds=False,
            preexec_fn=lambda: (os.dup2(ends[0], 3), os.dup2(ends[1], 4)), stderr=subprocess.DEVNULL)
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.unread, self.events, self.number, self.session = b"", [], 0, {}

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += os.read(self.replies, 1 << 20) or sys.exit("Chromium has ended")
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        self.number += 1
        message = dict(id=self.number, method=method, params=parameters, **self.session)
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.number:
            pass
        return reply["result"]

    def named(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]


def inspect(browser, page, scheme, width="1200"):
    target = browser.call("Target.createTarget", url="about:blank")
    browser.session = browser.call("Target.attachToTarget", flatten=True, **target)
    browser.call("Page.enable")
    browser.call("Network.enable")
    browser.call("Emulation.setDeviceMetricsOverride", width=int(width), height=900, deviceScaleFactor=1, mobile=False)
    # Print must be light even for those who prefer dark.
    browser.call("Emulation.setEmulatedMedia", media="print" if scheme == "print" else "screen",
                 features=[dict(name="prefers-color-scheme", value="light" if scheme == "light" else "dark")])
    browser.events.clear()
    browser.call("Page.navigate", url=pathlib.Path(page).resolve().as_uri())
    while not browser.named("Page.loadEventFired"):
        browser.receive()
    if place := browser.evaluate(POINT_AT_FIRST_SIZE):
        browser.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
    facts = browser.evaluate(FACTS) | dict(requests=len(browser.named("Network.requestWillBeSent")))
    for name, value in facts.items():
        print(f"{name}={value}")


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    chromium = Browser(folder)
    try:
        inspect(chromium, *sys.argv[1:])
    finally:
        chromium.process.terminate()
        chromium.process.wait()
