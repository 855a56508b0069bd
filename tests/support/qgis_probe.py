"""Run by QGIS's own Python: opens a project as the desktop would, draws it, edits it, and prints JSON.

Usage: qgis_probe.py PROJECT FOLDER FRAME_START [edit] [live]
"""

import json
import sys

from qgis import core
from qgis.PyQt.QtCore import QDateTime, QEventLoop, QSize, Qt, QTimer


def map_settings(project, period=None):
    settings = core.QgsMapSettings()
    settings.setLayers(project.layerTreeRoot().layerOrder())
    settings.setDestinationCrs(project.crs())
    settings.setBackgroundColor(project.backgroundColor())
    settings.setOutputSize(QSize(1100, 800))
    settings.setExtent(project.viewSettings().defaultViewExtent())
    if period:
        settings.setIsTemporal(True)
        settings.setTemporalRange(period)
    context = core.QgsExpressionContext()
    context.appendScope(core.QgsExpressionContextUtils.mapSettingsScope(settings))
    settings.setExpressionContext(context)
    return settings


def draw(settings, path):
    render(settings).save(path)
    drawn = {}
    for layer in settings.layers():
        alone, counter = core.QgsMapSettings(settings), Counter()
        alone.setLayers([layer])
        alone.addRenderedFeatureHandler(counter)
        render(alone)
        drawn[layer.name()] = counter.drawn
    return drawn


def labels(settings):
    """Return the text of each label, with those that found no room."""
    engine = settings.labelingEngineSettings()
    engine.setFlag(core.QgsLabelingEngineSettings.UseAllLabels)
    settings.setLabelingEngineSettings(engine)
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return sorted({label.labelText for label in job.takeLabelingResults().allLabels()})


def markers(layer, settings):
    """Return each unit's rule in the legend, and how its marker is drawn."""
    renderer, context = layer.renderer().clone(), core.QgsRenderContext.fromMapSettings(settings)
    renderer.startRender(context, layer.fields())
    labels, found = {item.ruleKey(): item.label() for item in renderer.legendSymbolItems()}, {}
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        # The rule for all others is listed too, though it draws only if none before it has.
        for symbol in renderer.originalSymbolsForFeature(feature, context)[:1]:
            key = max(renderer.legendKeysForFeature(feature, context), key=len)
            found[feature["entity_id"]] = labels[key], symbol.symbolLayer(0).layerType()
    renderer.stopRender(context)
    return found


def render(settings):
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job.renderedImage()


class Counter(core.QgsRenderedFeatureHandlerInterface):
    drawn = 0

    def handleRenderedFeature(self, feature, bounds, context):
        self.drawn += 1


def edit_zones(zones):
    """Move the first zone, and draw another with the form's defaults."""
    with core.edit(zones):
        first = next(zones.getFeatures())
        zones.changeGeometry(first.id(), core.QgsGeometry.fromRect(core.QgsRectangle(-3, 49, -2.5, 49.5)))
        added = core.QgsVectorLayerUtils.createFeature(
            zones, core.QgsGeometry.fromRect(core.QgsRectangle(0, 0, 1, 1))
        )
        added["name"] = "drawn"
        assert zones.addFeature(added)


def wait_for_repaint(layer):
    loop = QEventLoop()
    layer.repaintRequested.connect(lambda: loop.exit(1))
    QTimer.singleShot(120_000, loop.quit)
    return bool(loop.exec_())


def main(path, folder, frame_start, *options):
    project = core.QgsProject.instance()
    assert project.read(path), project.error()
    layers = {layer.name(): layer for layer in project.mapLayers().values()}
    begin = QDateTime.fromString(frame_start, Qt.ISODate)
    times = project.timeSettings()
    frame = core.QgsDateTimeRange(begin, begin.addSecs(int(times.timeStep())), True, False)
    found = {
        "valid": {name: layer.isValid() and layer.crs().authid() for name, layer in layers.items()},
        "period": [
            each.toString(Qt.ISODate) for each in (times.temporalRange().begin(), times.temporalRange().end())
        ],
        "whole": draw(map_settings(project), f"{folder}/whole.png"),
        "frame": draw(map_settings(project, frame), f"{folder}/frame.png"),
        "labels": [labels(map_settings(project, period)) for period in (None, frame)],
        "markers": markers(layers["Current positions"], map_settings(project)),
    }
    if "edit" in options:
        edit_zones(layers["Zones"])
    if "live" in options:
        found["repainted"] = wait_for_repaint(layers["Current positions"])
    print(json.dumps(found), flush=True)


if __name__ == "__main__":
    application = core.QgsApplication([], False)
    application.initQgis()
    main(*sys.argv[1:])
    core.QgsProject.instance().clear()
    application.exitQgis()
