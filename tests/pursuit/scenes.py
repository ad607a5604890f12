from mesa_layered.pursuit import Move, PredatorAgent, PreyAgent, PursuitModel
from mesa_layered.pursuit.rules import appraise

MOVES = dict(zip("NWSE.", Move, strict=True))


class Puppet(PredatorAgent):
    def decide(self):
        return self.model.orders[self.index]


class PuppetPrey(PreyAgent):
    def decide(self):
        return self.model.orders[self.index]


def scene(predators, prey, obstacles=(), habit="random", **settings):
    """Make a model, a cycle a step, with its bodies at the given cells."""
    settings = {"policy": "random", "cycles_per_step": 1, "rng": 0} | settings
    model = PursuitModel(predators=len(predators), obstacles=len(obstacles), prey=habit, **settings)
    model.world.cells["occupant"] = -1
    for index, (x, y) in enumerate([*predators, prey, *obstacles]):
        model.world.bodies[["x", "y"]][index] = x, y
        model.world.cells["occupant"][x, y] = index
    appraise(model.world)
    return model


def play(predators, prey, moves, obstacles=(), **settings):
    """Play one cycle of the given moves, such as "NE.", the prey's last."""
    model = scene(
        predators, prey, obstacles, predator_class=Puppet, prey_class=PuppetPrey, **settings
    )
    model.orders = [MOVES[move] for move in moves]
    model.step()
    return model


def places(model):
    return [agent.pos for agent in (*model.predators, model.prey)]


def captures(model):
    return model.world.games["score"]["captures"].item()
