"""Five months in and five out, rolled on beyond: section 3.6 of the paper."""

import torch
from torch import Tensor, nn

MONTHS_IN = 5
MONTHS_OUT = 5


class Seq2Seq(nn.Module):
    """Runs a core network month by month, feeding it each month that it has just forecast.

    A core is called as `OKGConvGRU` is. Its outputs are the next month itself, as in the paper.
    Given a `correction`, they are instead what that module needs to correct a cheap forecast.
    """

    sea: Tensor
    context: Tensor

    def __init__(
        self,
        core: nn.Module,
        sea: Tensor,
        context: Tensor | None = None,
        correction: nn.Module | None = None,
    ) -> None:
        """`context` holds maps that go in beside the images, over [month, row, column, map]."""
        super().__init__()
        self.core, self.correction = core, correction
        self.register_buffer("sea", sea[..., None].float(), persistent=False)
        maps = torch.zeros(12, *sea.shape, 0) if context is None else context
        self.register_buffer("context", maps, persistent=False)

    def forward(
        self, history: Tensor, month: Tensor, leads: int = MONTHS_OUT, teacher: Tensor | None = None
    ) -> Tensor:
        """Forecast from [batch, step, row, column, variable], whose last step falls in `month`.

        For scheduled sampling, `teacher` holds months to feed back in place of the forecasts, and
        NaN wherever the forecast is to be used.
        """
        images = history.transpose(0, 1) * self.sea
        months = (month + torch.arange(1 - len(images), 1, device=month.device)[:, None]) % 12
        correct = self.correction(images, month) if self.correction else None
        memory, forecasts = None, []
        for lead in range(leads):
            seen = torch.cat([images, self.context[months]], -1) if self.context.numel() else images
            output, memory = self.core(seen, months, memory)
            forecast = (correct(output, lead) if correct else output) * self.sea
            forecasts.append(forecast)
            if teacher is not None and lead + 1 < leads:
                forecast = torch.where(teacher[:, lead].isnan(), forecast, teacher[:, lead])
            images, months = forecast[None], (months[-1:] + 1) % 12
        return torch.stack(forecasts, 1)


class Rolled(nn.Module):
    """Reaches past a model's last lead by feeding its first forecast month back as history.

    Each pass adds one month. With `span` 1 this is plain rolling, which the paper compares with.
    """

    def __init__(self, model: nn.Module, horizon: int, span: int = MONTHS_OUT) -> None:
        super().__init__()
        self.model, self.horizon, self.span = model, horizon, min(span, horizon)

    def forward(self, history: Tensor, month: Tensor) -> Tensor:
        forecast = self.model(history, month, self.span)
        forecasts = [forecast]
        for shift in range(1, self.horizon - self.span + 1):
            history = torch.cat([history[:, 1:], forecast[:, :1]], 1)
            forecast = self.model(history, (month + shift) % 12, self.span)
            forecasts.append(forecast[:, -1:])
        return torch.cat(forecasts, 1)
