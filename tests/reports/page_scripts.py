"""Functions that the tests run inside the page, in any browser."""

UNFOLD = "() => document.querySelectorAll('details').forEach(each => each.open = true)"

IS_UNCOVERED = """element => {
    const { left, top } = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(left + 3, top + 3));
}"""

TEXT_FAULTS = """() => {
    const faults = [];
    for (const picture of document.querySelectorAll("figure, .gauge, .strips")) {
        const walker = document.createTreeWalker(picture, NodeFilter.SHOW_TEXT), boxes = [];
        const edge = picture.getBoundingClientRect();
        while (walker.nextNode()) {
            const node = walker.currentNode, text = node.data.trim(), range = new Range();
            range.selectNode(node);
            const cell = node.parentElement.closest("td, th")?.getBoundingClientRect();
            const lines = text ? [...range.getClientRects()] : [];
            if (/^[-\\d.,]+$/.test(text) && lines.length > 1) faults.push(`${text} is split`);
            const size = parseFloat(getComputedStyle(node.parentElement).fontSize);
            if (lines.length && size < 8) faults.push(`${text} is too small`);
            for (const box of lines) {
                const isOutside = (of, by) =>
                    box.left < of.left - by || box.right > of.right + by;
                const isTick = node.parentElement.matches("text");
                if (isOutside(edge, 10) || (cell && !isTick && isOutside(cell, 1))) {
                    faults.push(`${text} is cut off`);
                }
                // A line's box is taller than its letters.
                for (const [other, at] of boxes) {
                    const across = Math.min(box.right, at.right) - Math.max(box.left, at.left);
                    const down = Math.min(box.bottom, at.bottom) - Math.max(box.top, at.top);
                    if (across > 1 && down > 3) faults.push(`${text} is over ${other}`);
                }
                boxes.push([text, box]);
            }
        }
    }
    for (const each of document.querySelectorAll("html, .card, .card :not(svg, svg *)")) {
        const clips = each.matches("html") || getComputedStyle(each).overflowX !== "visible";
        if (clips && each.scrollWidth > each.clientWidth + 1) {
            faults.push(`${each.textContent.slice(0, 60)} is too wide`);
        }
    }
    return faults;
}"""

LABELS_BY_AXIS = """() => {
    const all = (within, selector) => [...within.querySelectorAll(selector)];
    const lists = {
        ".matrix": ["[scope=col]", "[scope=row]"], ".names": ["span"], ".overview": ["li"],
        ".classes, .bins, .parts": ["tbody th"], ".axis": ["text"],
    };
    const axes = Object.entries(lists).flatMap(([box, selectors]) =>
        all(document, box).flatMap(each => selectors.map(selector => all(each, selector))));
    for (const plot of all(document, ".plot")) {
        const texts = all(plot, "text"), at = (name) => (text) => text.getAttribute(name);
        const rightAligned = texts.filter(text => text.style.textAnchor === "end");
        axes.push(...Map.groupBy(texts, at("y")).values());
        axes.push(...Map.groupBy(rightAligned, at("x")).values());
    }
    return axes.map(axis => axis.map(label => label.innerText ?? label.textContent));
}"""
